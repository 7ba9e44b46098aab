/* Parked threads can neither end nor start others. So when the kernel counts no more threads than
 * are parked, passive or the caller, none is missing, however stale the roster was. */
#include "scan/stop/stop_all.h"

#include "base/sys.h"
#include "scan/os/task.h"
#include "scan/stop/park.h"
#include "scan/stop/thread_table.h"

/* How long a stop goes on without any thread arriving. */
#define FIRST_WAIT_NS (100 * NS_PER_US)
#define INSPECT_AFTER_NS NS_PER_MS
#define DEAF_PATIENCE_NS (10 * NS_PER_MS)
#define HELD_PATIENCE_NS (250 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S

#define SPARED_NS (10 * NS_PER_S)

static const char deaf_reason[] = "a thread blocks or takes the stop signal";
static const char late_reason[] = "a thread did not stop";

static struct {
    pid_t pid, caller;
    const struct arrival *newest_seen;
    size_t parked_count;
} muster;

static bool exists(const struct member *member)
{
    return sys_call(SYS_tgkill, muster.pid, member->tid, 0) != -ESRCH;
}

static void make_passive(struct member *member, const struct task_status *status)
{
    member->state = MEMBER_PASSIVE;
    member->identity = status->identity;
}

static const char *reconsider(struct member *member)
{
    if (member->state == MEMBER_PASSIVE && member->identity &&
        member->identity == task_identity(member->name))
        return NULL;
    struct task_status status = {0};
    bool in_doubt = member->state == MEMBER_SUMMONED || member->state == MEMBER_PASSIVE;
    if (!in_doubt || !task_inspect(member->name, &status))
        member->state = MEMBER_RUNNING;
    else if (status.state == TASK_PASSIVE)
        make_passive(member, &status);
    else if (status.stop_pending && (status.blocks_stop || status.state == TASK_HELD))
        return status.blocks_stop ? deaf_reason : late_reason;
    else if (member->spared_until_ns && sys_now_ns() < member->spared_until_ns)
        return deaf_reason;
    else
        *member = (struct member){.tid = member->tid, .name = member->name};
    return NULL;
}

const char *stop_all_prepare(pid_t pid, pid_t caller)
{
    muster.pid = pid;
    muster.caller = caller;
    thread_table_tidy();
    size_t count = 0;
    struct member *members = thread_table_members(&count);
    for (struct member *member = members; member < members + count; member++) {
        if (member->tid == caller)
            member->state = MEMBER_RUNNING;
        const char *reason = reconsider(member);
        if (reason)
            return reason;
    }
    return NULL;
}

/* Returns whether any thread has arrived since the last call. */
static bool note_arrivals(void)
{
    const struct arrival *newest = park_newest();
    const struct arrival *arrival = newest;
    size_t before = muster.parked_count;
    for (; arrival != muster.newest_seen && arrival->earlier; arrival = arrival->earlier) {
        struct member *member = thread_table_find(arrival->thread.tid);
        if (member)
            member->state = MEMBER_PARKED;
        muster.parked_count++;
    }
    muster.newest_seen = newest;
    return muster.parked_count != before;
}

/* Signals the members that have had no signal, and counts those that are still awaited. */
static const char *summon(size_t *awaited_count)
{
    const char *reason = NULL;
    size_t count = 0;
    struct member *members = thread_table_members(&count);
    *awaited_count = 0;
    /* The main thread comes last, since signals for the process pass over a parked one. */
    while (count--) {
        struct member *member = &members[count];
        if (member->tid == muster.caller)
            continue;
        if (member->state == MEMBER_RUNNING && !reason) {
            long result = park_signal(muster.pid, member->tid);
            if (result == 0 || result == -ESRCH)
                member->state = result == 0 ? MEMBER_SUMMONED : MEMBER_GONE;
            else
                reason = result == -EAGAIN ? "the signal queue is full" : "signals are forbidden";
        }
        *awaited_count += member->state == MEMBER_SUMMONED;
    }
    return reason;
}

/* Returns a reason once there is no point in waiting longer for a thread in this state. */
static const char *judge(struct member *member, const struct task_status *status, uint64_t quiet_ns)
{
    if (status->state == TASK_HELD)
        return quiet_ns > HELD_PATIENCE_NS ? late_reason : NULL;
    /* It may have gone to sleep in the park just now. */
    if (status->state != TASK_SLEEPING || quiet_ns < DEAF_PATIENCE_NS || note_arrivals())
        return NULL;
    if (!status->stop_pending)
        member->spared_until_ns = sys_now_ns() + SPARED_NS;
    return deaf_reason;
}

/* Looks for why nobody arrives. One thread that is merely slow is explanation enough. */
static const char *investigate(uint64_t quiet_ns)
{
    size_t count = 0;
    struct member *members = thread_table_members(&count);
    for (struct member *member = members; member < members + count; member++) {
        struct task_status status = {0};
        if (member->state != MEMBER_SUMMONED)
            continue;
        if (!exists(member))
            member->state = MEMBER_GONE;
        else if (quiet_ns < INSPECT_AFTER_NS || !task_inspect(member->name, &status))
            break;
        else if (status.state == TASK_PASSIVE)
            make_passive(member, &status);
        else
            return judge(member, &status, quiet_ns);
    }
    return NULL;
}

static const char *park_members(void)
{
    uint64_t progress_ns = sys_now_ns();
    for (uint64_t quiet_ns = 0; quiet_ns < PATIENCE_NS;) {
        size_t awaited_count = 0;
        /* A full queue gains room as threads arrive. */
        const char *reason = summon(&awaited_count);
        if (!awaited_count)
            return reason;
        park_wait(muster.parked_count + awaited_count,
                  FIRST_WAIT_NS + awaited_count * 10 * NS_PER_US + quiet_ns / 2);
        uint64_t now_ns = sys_now_ns();
        if (note_arrivals())
            progress_ns = now_ns;
        else if ((reason = investigate(now_ns - progress_ns)))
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
    size_t found = 1 + muster.parked_count;
    size_t count = 0;
    struct member *members = thread_table_members(&count);
    /* A passive thread was seen before the count, so if it exists after it, it was counted. */
    for (struct member *member = members; member < members + count; member++)
        found += member->state == MEMBER_PASSIVE && exists(member);
    return found == expected;
}

const char *stop_all_run(void)
{
    muster.newest_seen = NULL;
    muster.parked_count = 0;
    for (uint64_t deadline_ns = 0;;) {
        const char *reason = park_members();
        note_arrivals();
        if (reason || none_is_missing())
            return reason;
        if (!deadline_ns)
            deadline_ns = sys_now_ns() + 2 * PATIENCE_NS;
        else if (sys_now_ns() > deadline_ns)
            return "threads keep starting";
        if (!task_list(thread_table_add))
            return "the threads cannot be listed";
    }
}
