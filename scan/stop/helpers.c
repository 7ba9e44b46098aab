#include "scan/stop/helpers.h"

#include "base/options.h"
#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/os/limit.h"
#include "scan/os/seccomp.h"
#include "scan/roots/memory.h"

#include <linux/futex.h>
#include <sched.h>

/* As pthread_create's, less TLS. A helper inherits world_enter's signal mask. */
#define HELPER_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

#define STACK_BYTES (256 * KIB)

/* A helper that has just run out of work ends sooner than a sleep and a wake-up would. */
#define JOIN_SPIN_NS (50 * NS_PER_US)

struct helper {
    char *stack; /* kept for the next stop */
    pid_t tid;
    pid_t running; /* the kernel zeroes it when the helper ends */
};

static struct helper helpers[MARKERS_MAX];
static unsigned started_count;
static helpers_work *crew_task;
static void *crew_argument;

static bool allowed_cpus(cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    return sys_call(SYS_sched_getaffinity, 0, sizeof *cpus, cpus) > 0;
}

unsigned helpers_available(void)
{
    cpu_set_t cpus;
    size_t markers = options.markers ? GENC_MIN(options.markers, MARKERS_MAX) : MARKERS_MAX;
    if (markers == 1 || !seccomp_allows(SYS_clone, HELPER_FLAGS) || !allowed_cpus(&cpus))
        return 0;
    markers = GENC_MIN(markers, (size_t)CPU_COUNT(&cpus));
    return markers > 1 ? (unsigned)GENC_MIN(markers, limit_cpus()) - 1 : 0;
}

static int helper_main(void *helper)
{
    crew_task((unsigned)((struct helper *)helper - helpers), crew_argument);
    return 0;
}

enum place { PLACE_ELSEWHERE, PLACE_HERE };

static void place(pid_t tid, enum place where)
{
    cpu_set_t cpus;
    int here = sched_getcpu();
    if (here < 0 || !allowed_cpus(&cpus) || !seccomp_allows(SYS_sched_setaffinity, tid))
        return;
    CPU_CLR((unsigned)here, &cpus);
    if (where == PLACE_HERE) {
        CPU_ZERO(&cpus);
        CPU_SET((unsigned)here, &cpus);
    }
    sys_call(SYS_sched_setaffinity, tid, sizeof cpus, &cpus);
}

static bool start(struct helper *helper)
{
    if (!helper->stack && !(helper->stack = own_map(STACK_BYTES)))
        return false;
    helper->tid = clone(helper_main, helper->stack + STACK_BYTES, HELPER_FLAGS, helper,
                        &helper->running, NULL, &helper->running);
    /* The scheduler may queue a new thread behind its busy parent for milliseconds. */
    if (helper->tid > 0)
        place(helper->tid, PLACE_ELSEWHERE);
    return helper->tid > 0;
}

unsigned helpers_start(unsigned count, helpers_work *work, void *argument)
{
    crew_task = work;
    crew_argument = argument;
    if (count && memory_prepare() && seccomp_allows(SYS_clone, HELPER_FLAGS))
        while (started_count < GENC_MIN(count, MARKERS_MAX - 1) &&
               start(&helpers[started_count + 1]))
            started_count++;
    return started_count;
}

/* It still counts as a thread for a moment after `running` is zeroed. */
static bool is_gone(const struct helper *helper, long pid)
{
    return !__atomic_load_n(&helper->running, __ATOMIC_ACQUIRE) &&
           sys_call(SYS_tgkill, pid, helper->tid, 0) != 0;
}

static void join(struct helper *helper, long pid)
{
    for (uint64_t end_ns = sys_now_ns() + JOIN_SPIN_NS; sys_now_ns() < end_ns; cpu_relax())
        if (is_gone(helper, pid))
            return;
    /* Another process has its CPU, so it gets this one. */
    place(helper->tid, PLACE_HERE);
    while (!is_gone(helper, pid))
        if (sys_call(SYS_futex, &helper->running, FUTEX_WAIT, helper->tid) < 0)
            sys_nap(NS_PER_US);
}

void helpers_join(void)
{
    long pid = started_count ? sys_call(SYS_getpid) : 0;
    for (; started_count; started_count--)
        join(&helpers[started_count], pid);
    crew_argument = NULL;
}
