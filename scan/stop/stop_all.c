/* Parked threads can neither end nor start others. So when the kernel counts no more threads than
 * are parked, passive or the caller, none is missing, however stale the table was. */
#include "scan/stop/stop_all.h"

#include "base/check.h"
#include "base/sys.h"
#include "scan/os/task.h"
#include "scan/stop/park.h"
#include "scan/stop/stop_signal.h"
#include "scan/stop/thread_table.h"

/* How long a stop goes on without any thread arriving. */
#define FIRST_WAIT_NS (100 * NS_PER_US)
#define INSPECT_AFTER_NS NS_PER_MS
#define SLEEPING_LIMIT_NS (10 * NS_PER_MS)
#define HELD_LIMIT_NS (250 * NS_PER_MS)
#define WAIT_LIMIT_NS NS_PER_S

#define RETRY_AFTER_NS (10 * NS_PER_S)

static const char blocked_reason[] = "a thread blocks or takes the stop signal";
static const char late_reason[] = "a thread did not stop";

static struct {
    pid_t pid, caller;
    const struct parked *newest_seen;
    size_t parked_count;
} stop;

static bool exists(const struct known_thread *thread)
{
    return sys_call(SYS_tgkill, stop.pid, thread->tid, 0) != -ESRCH;
}

static void make_passive(struct known_thread *thread, const struct task_status *status)
{
    thread->state = THREAD_PASSIVE;
    thread->identity = status->identity;
}

static const char *check_again(struct known_thread *thread)
{
    if (thread->state == THREAD_PASSIVE && thread->identity &&
        thread->identity == task_identity(thread->name))
        return NULL;
    struct task_status status = {0};
    bool in_doubt = thread->state == THREAD_SIGNALLED || thread->state == THREAD_PASSIVE;
    if (!in_doubt || !task_inspect(thread->name, &status))
        thread->state = THREAD_RUNNING;
    else if (status.state == TASK_PASSIVE)
        make_passive(thread, &status);
    else if (status.stop_pending && (status.blocks_stop || status.state == TASK_HELD))
        return status.blocks_stop ? blocked_reason : late_reason;
    else if (thread->retry_after_ns && sys_now_ns() < thread->retry_after_ns)
        return blocked_reason;
    else
        *thread = (struct known_thread){.tid = thread->tid, .name = thread->name};
    return NULL;
}

const char *stop_all_prepare(pid_t pid, pid_t caller)
{
    GENC_ASSERT(!park_is_open());
    stop.pid = pid;
    stop.caller = caller;
    thread_table_drop_gone();
    ARRAY_EACH (thread, thread_table_all()) {
        if (thread->tid == caller)
            thread->state = THREAD_RUNNING;
        const char *reason = check_again(thread);
        if (reason)
            return reason;
    }
    return NULL;
}

/* Returns whether any thread has arrived since the last call. */
static bool note_parked(void)
{
    const struct parked *newest = park_newest();
    const struct parked *each = newest;
    size_t before = stop.parked_count;
    for (; each != stop.newest_seen && each->earlier; each = each->earlier) {
        struct known_thread *thread = thread_table_find(each->thread.tid);
        if (thread)
            thread->state = THREAD_PARKED;
        stop.parked_count++;
    }
    stop.newest_seen = newest;
    return stop.parked_count != before;
}

/* Signals the threads that have had no signal, and counts those that are still awaited. */
static const char *signal_threads(size_t *awaited_count)
{
    const char *reason = NULL;
    const struct known_threads *all = thread_table_all();
    *awaited_count = 0;
    /* The main thread comes last, since signals for the process pass over a parked one. */
    for (size_t index = all->count; index--;) {
        struct known_thread *thread = &all->items[index];
        if (thread->tid == stop.caller)
            continue;
        if (thread->state == THREAD_RUNNING && !reason) {
            long result = stop_signal_send(stop.pid, thread->tid);
            if (result == 0 || result == -ESRCH)
                thread->state = result == 0 ? THREAD_SIGNALLED : THREAD_GONE;
            else
                reason = result == -EAGAIN ? "the signal queue is full" : "signals are forbidden";
        }
        *awaited_count += thread->state == THREAD_SIGNALLED;
    }
    return reason;
}

/* Returns a reason once there is no point in waiting longer for a thread in this state. */
static const char *reason_to_give_up(struct known_thread *thread, const struct task_status *status,
                                     uint64_t quiet_ns)
{
    if (status->state == TASK_HELD)
        return quiet_ns > HELD_LIMIT_NS ? late_reason : NULL;
    /* It may have gone to sleep in the park just now. */
    if (status->state != TASK_SLEEPING || quiet_ns < SLEEPING_LIMIT_NS || note_parked())
        return NULL;
    if (!status->stop_pending)
        thread->retry_after_ns = sys_now_ns() + RETRY_AFTER_NS;
    return blocked_reason;
}

/* Looks for why nobody arrives. One thread that is merely slow is explanation enough. */
static const char *find_cause_of_delay(uint64_t quiet_ns)
{
    ARRAY_EACH (thread, thread_table_all()) {
        struct task_status status = {0};
        if (thread->state != THREAD_SIGNALLED)
            continue;
        if (!exists(thread))
            thread->state = THREAD_GONE;
        else if (quiet_ns < INSPECT_AFTER_NS || !task_inspect(thread->name, &status))
            break;
        else if (status.state == TASK_PASSIVE)
            make_passive(thread, &status);
        else
            return reason_to_give_up(thread, &status, quiet_ns);
    }
    return NULL;
}

static const char *park_known_threads(void)
{
    uint64_t progress_ns = sys_now_ns();
    for (uint64_t quiet_ns = 0; quiet_ns < WAIT_LIMIT_NS;) {
        size_t awaited_count = 0;
        /* A full queue gains room as threads arrive. */
        const char *reason = signal_threads(&awaited_count);
        if (!awaited_count)
            return reason;
        park_wait(stop.parked_count + awaited_count,
                  FIRST_WAIT_NS + awaited_count * 10 * NS_PER_US + quiet_ns / 2);
        uint64_t now_ns = sys_now_ns();
        if (note_parked())
            progress_ns = now_ns;
        else if ((reason = find_cause_of_delay(now_ns - progress_ns)))
            return reason;
        /* Time for which the caller itself did not run is not held against the others. */
        quiet_ns = GENC_MIN(now_ns - progress_ns, 2 * quiet_ns + INSPECT_AFTER_NS);
        progress_ns = now_ns - quiet_ns;
    }
    return late_reason;
}

static bool none_is_missing(void)
{
    size_t expected = task_count();
    size_t found = 1 + stop.parked_count;
    /* A passive thread was seen before the count, so if it exists after it, it was counted. */
    ARRAY_EACH (thread, thread_table_all())
        found += thread->state == THREAD_PASSIVE && exists(thread);
    return found == expected;
}

const char *stop_all_run(void)
{
    GENC_ASSERT(park_is_open());
    stop.newest_seen = NULL;
    stop.parked_count = 0;
    for (uint64_t deadline_ns = 0;;) {
        const char *reason = park_known_threads();
        note_parked();
        if (reason || none_is_missing())
            return reason;
        if (!deadline_ns)
            deadline_ns = sys_now_ns() + 2 * WAIT_LIMIT_NS;
        else if (sys_now_ns() > deadline_ns)
            return "threads keep starting";
        if (!task_list(thread_table_add))
            return "the threads cannot be listed";
    }
}
