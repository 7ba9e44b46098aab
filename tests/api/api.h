/* Shared by the API tests, which are Check tests linked with the shared library.
 *
 * The collector is conservative, so a test makes what should die inside an APART function and then
 * calls collect(), which first wipes what that function left on the stack and in registers. */
#pragma once

#include "tests/api/tools.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define ASSERT_FAILS(call, failure, error)                                                         \
    do {                                                                                           \
        errno = 0;                                                                                 \
        bool failed = (call) == (failure);                                                         \
        int seen = errno;                                                                          \
        ck_assert_msg(failed &&seen == (error), "%s: errno %d", #call, seen);                      \
    } while (0)

enum { SOME = 100, SMALL_BYTES = 48 };

typedef void *allocator(size_t size);
typedef genc_ref *ref_maker(void *target, genc_queue *queue);

/* A reference to a new block that nothing else reaches. */
static APART genc_ref *ref_to_garbage(ref_maker *make, genc_queue *queue)
{
    return make(stamped(genc_malloc(SMALL_BYTES), 1), queue);
}

static APART bool is_cleared(const genc_ref *ref)
{
    return !genc_ref_get(ref);
}

static APART size_t drain(genc_queue *queue)
{
    size_t count = 0;
    while (genc_queue_poll(queue))
        count++;
    return count;
}

/* A finalizer whose data is a counter. */
static inline void count_run(void *block, void *counter)
{
    (void)block;
    __atomic_add_fetch((int *)counter, 1, __ATOMIC_SEQ_CST);
}

/* Runs minor cycles until what is alive now is old. */
static inline void tenure(void)
{
    for (int age = 0; age <= 16; age++)
        genc_collect_minor();
}

static inline void assert_child_passes(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
