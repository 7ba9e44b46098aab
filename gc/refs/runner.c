/* Finalizers run with no lock held. The state here is under the collector's lock.
 *
 * A runner counts as busy until it has wiped its stack. So once genc_finalizers_wait returns, the
 * next cycle finds no trace of the finalized blocks. */
#include "gc/refs/runner.h"

#include "base/check.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/refs/fail.h"
#include "gc/refs/ready.h"
#include "genc.h"
#include "genc_runtime.h"
#include "scan/stop/wipe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define NO_TICKET UINT64_MAX
#define RELIEF_NS (500 * NS_PER_MS)

/* Any lower, and a busy machine would hold up the stops that wait for this thread. */
enum { NICE_LEVELS = 5, IDLE_SECONDS = 1 };

enum role { ROLE_NONE, ROLE_THREAD, ROLE_CALLER };

static GENC_THREAD_LOCAL enum role role;
static GENC_THREAD_LOCAL struct batch batch;

static struct {
    bool is_manual, has_thread, thread_sleeps;
    unsigned caller_count;
    uint64_t busy_ticket;                /* the first that genc's thread has not accounted for */
    uint64_t awaited_ticket;             /* the lowest that a waiter wants to see reached */
    uint32_t work_count, progress_count; /* futexes */
} runner = {.busy_ticket = NO_TICKET, .awaited_ticket = NO_TICKET};

static void signal_all(uint32_t *futex)
{
    GENC_ADD(*futex, 1);
    sys_call(SYS_futex, futex, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Releases the lock meanwhile. Returns false after the time-out. */
static bool await(uint32_t *futex, const struct timespec *timeout)
{
    GENC_ASSERT(collect_is_locked_here());
    uint32_t seen = *futex;
    collect_unlock();
    long result = sys_call(SYS_futex, futex, FUTEX_WAIT_PRIVATE, seen, timeout);
    collect_lock();
    return result != -ETIMEDOUT;
}

static void report_progress(void)
{
    if (runner.awaited_ticket != NO_TICKET) {
        runner.awaited_ticket = NO_TICKET;
        signal_all(&runner.progress_count);
    }
}

static bool has_work(void)
{
    return ready_next_ticket() < ready_end_ticket();
}

void runner_wake(void)
{
    if (runner.thread_sleeps && !runner.is_manual && has_work()) {
        runner.thread_sleeps = false;
        signal_all(&runner.work_count);
    }
}

/* genc's thread stops short where a waiter wants it to. */
static GENC_NOINLINE size_t run_until(uint64_t end_ticket)
{
    for (size_t count = 0;; count += ready_run(&batch)) {
        collect_lock();
        if (role == ROLE_THREAD)
            end_ticket = runner.is_manual ? 0 : runner.awaited_ticket;
        bool taken = ready_exchange(&batch, end_ticket);
        collect_unlock();
        if (!taken)
            return count;
    }
}

/* Also runs if a finalizer ends its thread. */
static void leave(void *unused)
{
    (void)unused;
    collect_lock();
    ready_exchange(&batch, 0);
    if (role == ROLE_THREAD) {
        GENC_STORE(runner.has_thread, false);
        runner.busy_ticket = NO_TICKET;
    } else {
        runner.caller_count--;
    }
    role = ROLE_NONE;
    runner_wake();
    report_progress();
    collect_unlock();
}

/* After main has called pthread_exit, the process must end with the program's last thread. Main's
 * has no executable by then, and the kernel gives the task directory two links and one a thread.
 * In doubt this thread ends, since genc_finalize and genc_collect start another. So it makes only
 * calls that a cycle makes too. */
static bool may_be_last_thread(void)
{
    struct stat tasks = {0};
    char target;
    enum { LINKS_OF_TWO_THREADS = 4 };
    return sys_call(SYS_readlink, "/proc/self/exe", &target, 1) < 0 &&
           (sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) < 0 ||
            tasks.st_nlink == LINKS_OF_TWO_THREADS);
}

/* Returns false if the thread should end. */
static GENC_NOINLINE bool await_work(void)
{
    bool goes_on = true;
    collect_lock();
    runner.busy_ticket = NO_TICKET;
    report_progress();
    while (goes_on && (runner.is_manual || !has_work())) {
        runner.thread_sleeps = true;
        goes_on = await(&runner.work_count, &(struct timespec){.tv_sec = IDLE_SECONDS}) ||
                  !may_be_last_thread();
    }
    runner.thread_sleeps = false;
    runner.busy_ticket = ready_next_ticket();
    collect_unlock();
    return goes_on;
}

static void *thread_main(void *unused)
{
    role = ROLE_THREAD;
    pthread_setname_np(pthread_self(), "genc-finalizer");
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICE_LEVELS);
    pthread_cleanup_push(leave, NULL);
    for (wipe_deep(); await_work(); wipe_deep())
        run_until(NO_TICKET);
    pthread_cleanup_pop(true);
    return unused;
}

/* The thread takes none of the program's signals, but its own faults reach their handlers. */
static bool create_thread(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < GENC_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    bool created = pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0 &&
                   pthread_attr_setsigmask_np(&attributes, &blocked) == 0 &&
                   pthread_create(&thread, &attributes, thread_main, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

bool runner_start(void)
{
    if (GENC_LIKELY(GENC_LOAD(runner.has_thread)) || GENC_LOAD(runner.is_manual) ||
        __atomic_exchange_n(&runner.has_thread, true, __ATOMIC_ACQ_REL) || create_thread())
        return true;
    collect_lock();
    GENC_STORE(runner.has_thread, false);
    report_progress();
    collect_unlock();
    return false;
}

bool runner_resume(void)
{
    return !(GENC_LOAD(watch_tables[WATCH_FINALIZER].count) ||
             GENC_LOAD(watch_tables[WATCH_READY].count)) ||
           runner_start();
}

void runner_after_fork(void)
{
    ready_after_fork(&batch);
    runner.has_thread = role == ROLE_THREAD;
    runner.thread_sleeps = false;
    runner.caller_count = role == ROLE_CALLER;
    runner.awaited_ticket = NO_TICKET;
    if (!runner.has_thread)
        runner.busy_ticket = NO_TICKET;
}

static bool have_run(uint64_t end_ticket)
{
    return ready_next_ticket() >= end_ticket && runner.busy_ticket >= end_ticket &&
           !runner.caller_count;
}

static bool thread_is_working(void)
{
    return runner.has_thread && !runner.is_manual;
}

static void await_progress(uint64_t end_ticket, const struct timespec *timeout)
{
    runner.awaited_ticket = GENC_MIN(runner.awaited_ticket, end_ticket);
    await(&runner.progress_count, timeout);
}

bool runner_await_relief(void)
{
    static uint64_t seen_ticket;
    uint64_t end_ticket = ready_end_ticket();
    uint64_t deadline_ns = sys_now_ns() + RELIEF_NS;
    bool any_new = end_ticket != seen_ticket;
    for (uint64_t now_ns; any_new && role == ROLE_NONE && thread_is_working() &&
                          !have_run(end_ticket) && (now_ns = sys_now_ns()) < deadline_ns;)
        await_progress(end_ticket, &(struct timespec){.tv_nsec = (long)(deadline_ns - now_ns)});
    seen_ticket = end_ticket;
    return any_new;
}

size_t genc_finalizers_run(void)
{
    collect_lock();
    uint64_t end_ticket = ready_end_ticket();
    bool joins = role == ROLE_NONE && has_work();
    runner.caller_count += joins;
    collect_unlock();
    if (!joins)
        return 0;
    size_t count;
    role = ROLE_CALLER;
    pthread_cleanup_push(leave, NULL);
    count = run_until(end_ticket);
    wipe_shallow();
    pthread_cleanup_pop(true);
    return count;
}

void *genc_finalizers_take(struct genc_finalizer *finalizer)
{
    struct watch taken;
    collect_lock();
    bool found = ready_take(&taken);
    report_progress();
    collect_unlock();
    *finalizer = (struct genc_finalizer){.run = taken.run, .data = taken.data};
    return found ? (void *)taken.target : NULL;
}

void genc_finalizers_wait(void)
{
    collect_lock();
    uint64_t end_ticket = ready_end_ticket();
    while (role == ROLE_NONE && !have_run(end_ticket)) {
        if (ready_next_ticket() >= end_ticket || thread_is_working()) {
            await_progress(end_ticket, NULL);
            continue;
        }
        collect_unlock();
        if (!runner_start() || GENC_LOAD(runner.is_manual))
            genc_finalizers_run();
        collect_lock();
    }
    collect_unlock();
}

int genc_finalizers_set_mode(enum genc_finalizer_mode mode)
{
    if (mode != GENC_FINALIZERS_THREAD && mode != GENC_FINALIZERS_MANUAL)
        return refs_fail(EINVAL);
    collect_lock();
    GENC_STORE(runner.is_manual, mode == GENC_FINALIZERS_MANUAL);
    runner_wake();
    report_progress();
    collect_unlock();
    return runner_resume() ? 0 : refs_fail(EAGAIN);
}
