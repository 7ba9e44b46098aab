/* A library that links genc, for a program that does not. */
#include "tests/api/tools.h"

#include <errno.h>
#include <poll.h>

#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    return #condition

const char *plugin_run(void);

enum { MANY = 200 };

static void *wait_for_pipe(void *descriptor)
{
    struct pollfd wanted = {.fd = *(int *)descriptor, .events = POLLIN};
    return poll(&wanted, 1, -1) == 1 ? descriptor : NULL;
}

static void count_run(void *block, void *counter)
{
    (void)block;
    __atomic_add_fetch((int *)counter, 1, __ATOMIC_SEQ_CST);
}

static APART void make_blocks(void **kept, int *deaths)
{
    for (size_t i = 0; i < MANY; i++) {
        kept[i] = stamped(genc_malloc(48), i);
        genc_finalize(genc_malloc(48), count_run, deaths);
    }
}

/* Returns what failed, or NULL. */
const char *plugin_run(void)
{
    static void **volatile kept;
    static int deaths;
    int ends[2];
    pthread_t waiter;
    EXPECT(pipe(ends) == 0 && pthread_create(&waiter, NULL, wait_for_pipe, ends) == 0);

    kept = malloc(sizeof(void *[MANY]));
    EXPECT(!genc_base(kept) && !genc_weak_new(kept, NULL) && errno == EINVAL);
    make_blocks(kept, &deaths);
    churn(64 * MIB, 48);
    collect();
    genc_finalizers_wait();
    EXPECT(deaths > MANY - 10 && genc_counter_get(GENC_HEAP_BYTES) < 8 * MIB);
    for (size_t i = 0; i < MANY; i++)
        EXPECT(has_stamp(kept[i], i));

    genc_ref *ref = genc_weak_new(kept[0], NULL);
    genc_free(kept[0]);
    EXPECT(!genc_ref_get(ref) && !genc_base(kept[0]));
    genc_free(genc_realloc(kept[1], MIB));
    genc_free(kept);
    genc_free(NULL);

    pid_t child = fork();
    if (!child) {
        uint64_t before = cycle_count();
        collect();
        _exit(cycle_count() == before);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);

    void *was_uninterrupted;
    EXPECT(write(ends[1], "", 1) == 1 && pthread_join(waiter, &was_uninterrupted) == 0);
    EXPECT(was_uninterrupted);
    return NULL;
}
