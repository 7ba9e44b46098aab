#include "gc/observe/copied_check.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/policy/clone.h"
#include "gc/observe/check/classify.h"
#include "gc/observe/check/tracer.h"
#include "gc/observe/findings.h"
#include "scan/copy/copy_obstacle.h"
#include "scan/copy/process_copy.h"
#include "scan/copy/saved_roots.h"
#include "scan/os/limit.h"
#include "scan/stop/world.h"

#include <string.h>

#define COPIED_MIN_BYTES (16 * MIB)
/* The copy may have been stopped, or be getting no CPU. */
#define PATIENCE_NS (600 * NS_PER_S)

/* Only what is used of it takes memory. */
struct answer {
    size_t bytes;
    char file[64 * MIB];
};

static struct {
    struct occasion request; /* its token is 0 if there is none */
    pid_t parent_pid;
    uint64_t began_ns;
} pending;

static bool check_in_copy(void *shared)
{
    struct answer *answer = shared;
    struct findings findings = {.is_copied = true, .parent_pid = pending.parent_pid};
    struct byte_array file = {0};
    findings_gather(&findings, pending.request.cause, classify_in_copy);
    if (findings.failure || !publish_make_file(&findings, &pending.request, &file) ||
        file.count > sizeof answer->file)
        return false;
    memcpy(answer->file, file.items, answer->bytes = file.count);
    return true;
}

/* The copy's marks and queues take up to half as much again as a heap of small blocks. */
static bool start_copy(void)
{
    struct memory_limit limit;
    size_t headroom_bytes = limit_read(&limit) ? limit.headroom_bytes : SIZE_MAX;
    size_t most_bytes = clone_root_limit_bytes(heap_used_bytes());
    struct roots_report report = {0};
    bool started = !copy_obstacle(size_minus(headroom_bytes, heap_used_bytes() / 2)) &&
                   !tracer_visit_roots(saved_roots_add, &most_bytes, &report) &&
                   saved_roots_are_whole() && !report.heap_is_altered &&
                   process_copy_start(COPY_FOR_CHECK, check_in_copy, sizeof(struct answer));
    saved_roots_release();
    return started;
}

static bool start(const struct occasion *request)
{
    if (heap_used_bytes() < COPIED_MIN_BYTES && options.cycles != CYCLES_CLONED)
        return false;
    pending.request = *request;
    pending.parent_pid = (pid_t)sys_call(SYS_getppid);
    pending.began_ns = sys_now_ns();
    findings_lock();
    bool stopped = !world_stop();
    bool started = stopped && start_copy();
    findings_unlock();
    if (stopped)
        world_resume();
    if (started)
        publish_count_copied();
    else
        pending.request.token = 0;
    return started;
}

bool copied_check_serve(const struct occasion *request)
{
    uint64_t token = pending.request.token;
    if (!token)
        return start(request);
    if (process_copy_is_running(COPY_FOR_CHECK) && sys_now_ns() - pending.began_ns < PATIENCE_NS)
        return true;
    const struct answer *answer = process_copy_result(COPY_FOR_CHECK);
    if (answer)
        publish_answer(token,
                       &(struct byte_array){.items = (char *)answer->file, .count = answer->bytes});
    process_copy_end(COPY_FOR_CHECK);
    pending.request.token = 0;
    return token == request->token ? answer != NULL : start(request);
}

void copied_check_after_fork(void)
{
    if (pending.request.token)
        process_copy_end(COPY_FOR_CHECK);
    pending.request.token = 0;
}
