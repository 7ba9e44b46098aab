/* The API's requests for cycles, and its options. */
#include "base/options.h"
#include "gc/alloc.h"
#include "gc/collect/collect.h"
#include "gc/observe/record/record.h"
#include "gc/refs/fail.h"
#include "gc/refs/managed.h"
#include "gc/refs/runner.h"
#include "gc/trim.h"
#include "genc.h"
#include "genc_runtime.h"
#include "scan/stop/wipe.h"

#include <errno.h>

/* Most reasons for skipping a cycle pass at once, such as a thread that was just starting. */
enum { ATTEMPTS = 3 };

static GENC_NOINLINE void request(enum plan_kind kind)
{
    int program_errno = errno;
    alloc_init();
    bool was_allowed = managed_may_collect;
    managed_may_collect = true;
    for (int attempt = 0; attempt < ATTEMPTS && collect_now(kind, "request"); attempt++)
        continue;
    managed_may_collect = was_allowed;
    trim_poll(0);
    runner_resume();
    errno = program_errno;
}

void genc_collect(void)
{
    wipe_shallow();
    request(PLAN_FULL);
}

void genc_collect_minor(void)
{
    wipe_shallow();
    request(PLAN_MINOR);
}

void genc_pause(void)
{
    collect_pause();
}

int genc_resume(void)
{
    return collect_resume() ? 0 : refs_fail(EINVAL);
}

void genc_lock(void)
{
    collect_lock();
}

void genc_unlock(void)
{
    collect_unlock_for_program();
}

void genc_keep_alive(const void *pointer)
{
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

int genc_option_set(const char *name, const char *value)
{
    record_init();
    collect_lock();
    bool accepted = name && value && options_set(name, value);
    if (accepted) {
        alloc_apply_options();
        collect_reconsider();
    }
    collect_unlock();
    return accepted ? 0 : refs_fail(EINVAL);
}
