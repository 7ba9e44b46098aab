#include "scan/copy/process_copy.h"

#include "base/check.h"
#include "base/own.h"
#include "base/raw_clone.h"
#include "base/sys.h"
#include "base/window.h"
#include "scan/copy/detach.h"
#include "scan/stop/world.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

/* Closing a file waits for its file system, which a stopped thread may be serving. */
#define DETACH_NS NS_PER_S

/* Time for a thread to make the call that it has announced. */
#define CONFINING_NS (200 * NS_PER_MS)

/* The copy runs on the caller's stack, this far below the frames that start it. */
#define STACK_GAP_BYTES (16 * KIB)

enum stage { STAGE_ATTACHED, STAGE_DETACHED, STAGE_SUCCEEDED };

/* Only the copy writes to it. */
struct shared {
    int stage;
    _Alignas(64) char result[];
};

static struct copy {
    pid_t id; /* until it has been reaped; any thread may read it */
    pid_t parent;
    process_copy_work *work;
    struct shared *shared;
    size_t shared_bytes;
    long first_fault_count;
    bool has_hung;
} copies[COPY_USES];

static uint64_t confined_ns;
static pid_t exiting_id; /* the child of a vfork stores its own */

static enum stage stage(const struct copy *copy)
{
    return __atomic_load_n(&copy->shared->stage, __ATOMIC_ACQUIRE);
}

static void announce(const struct copy *copy, enum stage reached)
{
    __atomic_store_n(&copy->shared->stage, reached, __ATOMIC_RELEASE);
    sys_call(SYS_futex, &copy->shared->stage, FUTEX_WAKE, 1);
}

static long fault_count(void)
{
    struct rusage usage = {0};
    sys_call(SYS_getrusage, RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static bool send(pid_t id, int signal)
{
    return sys_call(SYS_kill, id, signal) == 0;
}

static int run(void *argument)
{
    const struct copy *copy = argument;
    world_stay_stopped();
    if (!detach_from_program(copy->parent))
        return 1;
    /* If a filter kills for a call that the parent is going to make, it kills only the copy. */
    fault_count();
    if (!send((pid_t)sys_call(SYS_getpid), 0))
        return 1;
    announce(copy, STAGE_DETACHED);
    if (detach_finish() && copy->work(copy->shared->result))
        announce(copy, STAGE_SUCCEEDED);
    return 0;
}

/* Any thread. Any failure means that it is no child of this process, so its id is not ours to use.
 * The child of a vfork fails too, and must leave the id in place. */
static bool await_end(struct copy *copy, pid_t id, int options)
{
    long reaped = id ? -EINTR : -ECHILD;
    while (reaped == -EINTR)
        reaped = sys_call(SYS_wait4, id, NULL, __WCLONE | options, NULL);
    if (reaped > 0)
        __atomic_compare_exchange_n(&copy->id, &id, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return reaped != 0;
}

static bool is_running(struct copy *copy)
{
    if (!await_end(copy, GENC_LOAD(copy->id), WNOHANG))
        return true;
    GENC_STORE(copy->id, 0);
    return false;
}

bool process_copy_is_running(enum copy_use use)
{
    return is_running(&copies[use]);
}

/* Any thread, and with no lock: a handler may exit while its thread holds any. A copy that has hung
 * may need the program to run before it can die. */
static void kill_copy(struct copy *copy)
{
    pid_t id = GENC_LOAD(copy->id);
    if (!await_end(copy, id, WNOHANG) && send(id, SIGKILL) && !GENC_LOAD(copy->has_hung))
        await_end(copy, id, 0);
}

static bool map_shared(struct copy *copy, size_t bytes)
{
    copy->shared_bytes = sizeof *copy->shared + bytes;
    copy->shared = own_map(copy->shared_bytes);
    return copy->shared &&
           !sys_failed(sys_call(SYS_mmap, copy->shared, copy->shared_bytes, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

static bool await_detaching(struct copy *copy)
{
    uint64_t end_ns = sys_now_ns() + DETACH_NS;
    while (stage(copy) == STAGE_ATTACHED && !copy->has_hung) {
        sys_call(SYS_futex, &copy->shared->stage, FUTEX_WAIT, STAGE_ATTACHED,
                 &(struct timespec){.tv_nsec = NS_PER_MS});
        if (stage(copy) == STAGE_ATTACHED && !is_running(copy))
            break;
        copy->has_hung = stage(copy) == STAGE_ATTACHED && sys_now_ns() >= end_ns;
    }
    return stage(copy) != STAGE_ATTACHED;
}

bool process_copy_start(enum copy_use use, process_copy_work *work, size_t shared_bytes)
{
    struct copy *copy = &copies[use];
    GENC_ASSERT(world_is_stopped() && !copy->shared);
    uint64_t since_ns = GENC_LOAD(confined_ns);
    pid_t self = (pid_t)sys_call(SYS_getpid);
    if (is_running(copy) || copy->has_hung || self == GENC_LOAD(exiting_id) ||
        (since_ns && sys_clock_ns(CLOCK_MONOTONIC_COARSE) < since_ns + CONFINING_NS))
        return false;
    copy->work = work;
    copy->parent = self;
    struct raw_clone child;
    char *stack_end = (char *)__builtin_frame_address(0) - STACK_GAP_BYTES;
    if (map_shared(copy, shared_bytes) && raw_clone_start(&child, 0, stack_end, run, copy)) {
        GENC_STORE(copy->id, child.id);
        if (await_detaching(copy)) {
            copy->first_fault_count = fault_count();
            return true;
        }
    }
    process_copy_end(use);
    return false;
}

size_t process_copy_written_bytes(enum copy_use use)
{
    struct copy *copy = &copies[use];
    return (size_t)GENC_MAX(fault_count() - copy->first_fault_count, 0) * PAGE_BYTES;
}

const void *process_copy_result(enum copy_use use)
{
    struct copy *copy = &copies[use];
    return copy->shared && stage(copy) == STAGE_SUCCEEDED ? copy->shared->result : NULL;
}

void process_copy_end(enum copy_use use)
{
    struct copy *copy = &copies[use];
    kill_copy(copy);
    own_unmap(copy->shared, copy->shared_bytes);
    copy->shared = NULL;
}

void process_copy_dismiss(void)
{
    for (size_t use = 0; use < COPY_USES; use++)
        kill_copy(&copies[use]);
}

/* A copy is made only while this thread is stopped, so one of the two sees the other's store. */
void process_copy_before_confinement(void)
{
    if (!__libc_single_threaded)
        GENC_STORE(confined_ns, sys_clock_ns(CLOCK_MONOTONIC_COARSE));
    GENC_ORDER();
    process_copy_dismiss();
}

/* Other threads go on while exit flushes the streams. */
void process_copy_before_exit(void)
{
    if (!__libc_single_threaded)
        GENC_STORE(exiting_id, (pid_t)sys_call(SYS_getpid));
    GENC_ORDER();
    process_copy_dismiss();
}
