#include "scan/stop/helpers.h"

#include "base/check.h"
#include "base/options.h"
#include "base/own.h"
#include "base/range.h"
#include "base/raw_clone.h"
#include "base/sys.h"
#include "base/valgrind.h"
#include "scan/os/limit.h"
#include "scan/os/seccomp.h"
#include "scan/stop/world.h"

#define STACK_BYTES (256 * KIB)

/* A helper that has just run out of work ends sooner than a sleep and a wake-up would. */
#define JOIN_SPIN_NS (50 * NS_PER_US)

struct helper {
    char *stack; /* reused by the next stop */
    struct raw_clone thread;
};

static struct helper helpers[MARKERS_MAX];
static unsigned started_count;
static helpers_work *shared_work;
static void *shared_argument;

static bool allowed_cpus(cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    return sys_call(SYS_sched_getaffinity, 0, sizeof *cpus, cpus) > 0;
}

/* Valgrind runs one thread at a time. */
unsigned helpers_available(void)
{
    cpu_set_t cpus;
    size_t markers = options.markers ? GENC_MIN(options.markers, MARKERS_MAX) : MARKERS_MAX;
    if (markers == 1 || valgrind_is_running() || !seccomp_allows(SYS_clone, RAW_CLONE_THREAD) ||
        !allowed_cpus(&cpus))
        return 0;
    markers = GENC_MIN(markers, (size_t)CPU_COUNT(&cpus));
    return markers > 1 ? (unsigned)GENC_MIN(markers, limit_cpus()) - 1 : 0;
}

static int helper_main(void *helper)
{
    shared_work((unsigned)((struct helper *)helper - helpers), shared_argument);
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
    if (!raw_clone_start(&helper->thread, RAW_CLONE_THREAD, helper->stack + STACK_BYTES,
                         helper_main, helper))
        return false;
    /* The scheduler may queue a new thread behind its busy parent for milliseconds. */
    place(helper->thread.id, PLACE_ELSEWHERE);
    return true;
}

unsigned helpers_start(unsigned count, helpers_work *work, void *argument)
{
    GENC_ASSERT(world_is_entered_here() && !started_count);
    shared_work = work;
    shared_argument = argument;
    if (count && seccomp_allows(SYS_clone, RAW_CLONE_THREAD))
        while (started_count < GENC_MIN(count, MARKERS_MAX - 1) &&
               start(&helpers[started_count + 1]))
            started_count++;
    return started_count;
}

static void join(struct raw_clone *thread)
{
    for (uint64_t end_ns = sys_now_ns() + JOIN_SPIN_NS; sys_now_ns() < end_ns; cpu_relax())
        if (raw_clone_is_gone(thread))
            return;
    /* Another process has its CPU, so it gets this one. */
    place(thread->id, PLACE_HERE);
    raw_clone_join(thread);
}

void helpers_join(void)
{
    for (; started_count; started_count--)
        join(&helpers[started_count].thread);
    shared_argument = NULL;
}
