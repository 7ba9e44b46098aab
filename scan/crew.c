#include "scan/crew.h"

#include "base/options.h"
#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/memory.h"
#include "scan/sandbox.h"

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

static struct helper helpers[CREW_MAX];
static unsigned started_count;
static crew_work *crew_task;
static void *crew_argument;

static bool allowed_cpus(cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    return sys_call(SYS_sched_getaffinity, 0, sizeof *cpus, cpus) > 0;
}

unsigned crew_available(void)
{
    cpu_set_t cpus;
    size_t markers = options.markers ? GENC_MIN(options.markers, CREW_MAX) : CREW_MAX;
    if (markers == 1 || !sandbox_allows(SYS_clone, HELPER_FLAGS) || !allowed_cpus(&cpus))
        return 0;
    markers = GENC_MIN(markers, (size_t)CPU_COUNT(&cpus));
    return (unsigned)markers - 1;
}

static int helper_main(void *helper)
{
    crew_task((unsigned)((struct helper *)helper - helpers), crew_argument);
    return 0;
}

/* The scheduler may queue a new thread behind its busy parent for milliseconds. */
static void send_to_other_cpus(pid_t tid)
{
    cpu_set_t cpus;
    int here = sched_getcpu();
    if (here < 0 || !allowed_cpus(&cpus) || !sandbox_allows(SYS_sched_setaffinity, tid))
        return;
    CPU_CLR((unsigned)here, &cpus);
    sys_call(SYS_sched_setaffinity, tid, sizeof cpus, &cpus);
}

static bool start(struct helper *helper)
{
    if (!helper->stack && !(helper->stack = own_map(STACK_BYTES)))
        return false;
    helper->tid = clone(helper_main, helper->stack + STACK_BYTES, HELPER_FLAGS, helper,
                        &helper->running, NULL, &helper->running);
    if (helper->tid > 0)
        send_to_other_cpus(helper->tid);
    return helper->tid > 0;
}

unsigned crew_start(unsigned count, crew_work *work, void *argument)
{
    crew_task = work;
    crew_argument = argument;
    if (count && memory_prepare() && sandbox_allows(SYS_clone, HELPER_FLAGS))
        while (started_count < GENC_MIN(count, CREW_MAX - 1) && start(&helpers[started_count + 1]))
            started_count++;
    return started_count;
}

static void join(struct helper *helper, long pid)
{
    uint64_t spin_end_ns = sys_now_ns() + JOIN_SPIN_NS;
    while (__atomic_load_n(&helper->running, __ATOMIC_ACQUIRE)) {
        if (sys_now_ns() < spin_end_ns)
            cpu_relax();
        else
            sys_call(SYS_futex, &helper->running, FUTEX_WAIT, helper->tid);
    }
    /* It still counts as a thread for a moment. */
    while (sys_call(SYS_tgkill, pid, helper->tid, 0) == 0)
        if (sys_now_ns() > spin_end_ns + JOIN_SPIN_NS)
            sys_call(SYS_sched_yield);
}

void crew_join(void)
{
    long pid = started_count ? sys_call(SYS_getpid) : 0;
    for (; started_count; started_count--)
        join(&helpers[started_count], pid);
    crew_argument = NULL;
}
