#include "gc/observe/leak_check.h"

#include "base/options.h"
#include "base/section.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/observe/check/classify.h"
#include "gc/observe/copied_check.h"
#include "gc/observe/findings.h"
#include "scan/stop/world.h"

#include <errno.h>
#include <time.h>

#define PATIENCE_NS (10 * NS_PER_S)
#define RETRY_NS (200 * NS_PER_US)

static GENC_THREAD_LOCAL bool is_checking;

struct attempt {
    struct occasion *request;
    bool is_last;
    bool is_done;
};

bool leak_check_is_blocked(void)
{
    return is_checking || collect_is_locked_here() || heap_lock_depth;
}

static void attempt_inside(void *argument)
{
    struct attempt *attempt = argument;
    struct occasion *request = attempt->request;
    struct findings findings = {.failure = request->refusal};
    /* Another thread may have had its turn meanwhile. */
    attempt->is_done = !publish_is_due(request);
    if (attempt->is_done)
        return;
    if (request->cause != SNAPSHOT_COUNTERS_ONLY) {
        /* The thread that holds this lock may be waiting to enter. */
        if (!heap_lock_depth && collect_try_lock()) {
            attempt->is_done = request->token && copied_check_serve(request);
            if (!attempt->is_done) {
                findings_lock();
                findings_gather(&findings, request->cause, classify_blocks);
            }
            collect_unlock();
            if (attempt->is_done)
                return;
        } else if (attempt->is_last) {
            findings.failure = "the allocator was in the middle of a call";
        } else {
            return;
        }
    }
    attempt->is_done = true;
    request->lost_blocks = findings.lost.blocks;
    request->error = findings.failure ? EAGAIN : 0;
    if (!publish(&findings, request))
        request->error = ENOMEM;
}

static bool attempt_check(struct occasion *request, bool is_last)
{
    struct attempt attempt = {request, is_last, false};
    request->error = EAGAIN;
    if (is_checking || !publish_is_due(request))
        return true;
    section_enter();
    is_checking = true;
    GENC_ORDER();
    bool has_entered = !world_enter(attempt_inside, &attempt);
    is_checking = false;
    section_leave();
    return attempt.is_done || !has_entered;
}

bool leak_check_try(struct occasion *request)
{
    return !leak_check_is_blocked() && attempt_check(request, false);
}

void leak_check_run(struct occasion *request)
{
    uint64_t deadline_ns = sys_now_ns() + PATIENCE_NS;
    while (!attempt_check(request, leak_check_is_blocked() || sys_now_ns() > deadline_ns))
        sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = RETRY_NS});
}
