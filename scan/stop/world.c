#include "scan/stop/world.h"

#include "base/array.h"
#include "base/check.h"
#include "base/lock.h"
#include "base/own.h"
#include "base/valgrind.h"
#include "base/window.h"
#include "scan/os/alone.h"
#include "scan/os/held_fd.h"
#include "scan/os/mappings.h"
#include "scan/os/signals.h"
#include "scan/os/task.h"
#include "scan/stop/park.h"
#include "scan/stop/stop_all.h"
#include "scan/stop/stop_signal.h"

#include <dlfcn.h>
#include <sys/mman.h>

/* Faults stay deliverable, for scan/roots/memory.h. */
#define BLOCKED_INSIDE (SIGNALS_ALL & ~SIGNALS_ONE(SIGSEGV) & ~SIGNALS_ONE(SIGBUS))

#define STACK_BYTES (508 * KIB)

enum { SHARER_LIMIT = 64, CLEANUP_LIMIT = 8 };

/* The kernel wipes this in the child of any fork, and shares it with the child of a vfork. */
struct process {
    _Alignas(PAGE_BYTES) pid_t pid;
    struct lock entered;
    pid_t caller; /* the thread that holds it */
    unsigned exec_count;
    bool stopped;
    pid_t sharers[SHARER_LIMIT]; /* nonzero while some other process runs in this memory */
    bool sharers_unknown;
    ucontext_t caller_context;
};

struct world_state {
    char stack[STACK_BYTES];
    struct process process;
};

static struct world_state *state;
static struct ARRAY(struct stopped_thread) threads;
static void (*cleanups[CLEANUP_LIMIT])(void);

static struct world_state *state_get(void)
{
    struct world_state *found = __atomic_load_n(&state, __ATOMIC_ACQUIRE);
    struct world_state *made = found ? NULL : own_map(sizeof *made);
    if (!made)
        return found;
    valgrind_add_stack((struct range){(uintptr_t)made->stack, (uintptr_t)&made->process});
    sys_call(SYS_madvise, &made->process, sizeof made->process, MADV_WIPEONFORK);
    if (__atomic_compare_exchange_n(&state, &found, made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return made;
    own_unmap(made, sizeof *made);
    return found;
}

void world_init(void)
{
    if (!state_get())
        return;
    pid_t pid = (pid_t)sys_call(SYS_getpid);
    pid_t owner = GENC_LOAD(state->process.pid);
    if (owner && owner != pid)
        state->process = (struct process){0}; /* The kernel refused to wipe it. */
    GENC_STORE(state->process.pid, pid);
}

/* After a raw fork, nobody has called world_init. If a filter forbids getpid, what is stored is an
 * error, which kill would take for every process. */
static bool owns_memory(long tid)
{
    if (!GENC_LOAD(state->process.pid))
        world_init();
    pid_t owner = GENC_LOAD(state->process.pid);
    return owner > 0 && (owner == tid || owner == sys_call(SYS_getpid));
}

signal_mask world_defer_signals(void)
{
    signal_mask blocked = WORLD_DEFERRABLE;
    signal_mask before = 0;
    sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof blocked);
    return before;
}

void world_add_cleanup(void (*undo)(void))
{
    size_t i = 0;
    while (i < CLEANUP_LIMIT && cleanups[i] && cleanups[i] != undo)
        i++;
    GENC_CHECK(i < CLEANUP_LIMIT);
    cleanups[i] = undo;
}

static void clean_up(void)
{
    for (size_t i = 0; i < CLEANUP_LIMIT && cleanups[i]; i++) {
        cleanups[i]();
        cleanups[i] = NULL;
    }
    mappings_forget();
    held_fd_settle();
}

/* Memcheck calls a value undefined if it was computed from one that is, as marks and counts are. */
static void end_silence(void)
{
    struct dl_find_object library;
    if (!valgrind_is_running())
        return;
    for (size_t cell = 0; cell < WINDOW_CELL_COUNT; cell++)
        valgrind_set_defined(window_cell_used(cell));
    if (_dl_find_object(&state, &library) == 0)
        valgrind_set_defined(
            (struct range){(uintptr_t)library.dlfo_map_start, (uintptr_t)library.dlfo_map_end});
    valgrind_end_silence();
}

static void take_turn(struct lock *entered)
{
    if (lock_try(entered))
        return;
    /* The thread inside may be waiting for this one to stop. */
    signals_set_mask(BLOCKED_INSIDE & ~SIGNALS_ONE(WORLD_SIGNAL), NULL);
    lock_acquire(entered);
    signals_set_mask(BLOCKED_INSIDE, NULL);
}

const char *world_enter(void (*work)(void *argument), void *argument)
{
    GENC_ASSERT(!world_is_entered_here());
    if (!state_get())
        return "no memory for the collector's stack";
    signal_mask program_mask = 0;
    if (!signals_set_mask(BLOCKED_INSIDE, &program_mask))
        return "signals cannot be blocked";
    long tid = sys_call(SYS_gettid);
    if (!owns_memory(tid)) {
        signals_set_mask(program_mask, NULL);
        return "the heap belongs to the parent process";
    }
    int program_errno = errno;
    struct process *process = &state->process;
    take_turn(&process->entered);
    process->caller = (pid_t)tid;
    park_forget();
    valgrind_begin_silence();
    context_run(&process->caller_context, state->stack + STACK_BYTES, work, argument);
    GENC_CHECK(!process->stopped);
    clean_up();
    end_silence();
    lock_release(&process->entered);
    errno = program_errno;
    signals_set_mask(program_mask, NULL);
    return NULL;
}

struct range world_stack(void)
{
    uintptr_t start = state ? (uintptr_t)state->stack : 0;
    return (struct range){start, start ? start + STACK_BYTES : 0};
}

bool world_is_entered_here(void)
{
    return range_holds(world_stack(), (uintptr_t)__builtin_frame_address(0));
}

static const char *park_others(void)
{
    const char *reason = NULL;
    /* The park opens before the count is read, and world_exec_begin does the reverse. */
    if (!park_open(state->process.pid))
        reason = "seccomp forbids handling the stop signal";
    else if (__atomic_load_n(&state->process.exec_count, __ATOMIC_SEQ_CST))
        reason = "a thread is in exec";
    else
        reason = stop_all_run();
    for (const struct parked *each = park_newest(); !reason && each->earlier; each = each->earlier)
        if (!ARRAY_PUSH(&threads, each->thread))
            reason = "no memory for the list of threads";
    if (reason)
        park_close();
    return reason;
}

static const char *stop_others(pid_t caller)
{
    const char *reason = stop_all_prepare(state->process.pid, caller);
    if (reason || !park_others())
        return reason;
    /* With all signals blocked, glibc may wait for a lock that a parked thread held. */
    sys_nap(NS_PER_MS);
    threads.count = 1;
    reason = stop_all_prepare(state->process.pid, caller);
    return reason ? reason : park_others();
}

static bool is_outside_genc(pid_t tid, int name)
{
    struct task_status status = {0};
    return tid == sys_call(SYS_gettid) || !task_inspect(name, &status) ||
           status.state == TASK_PASSIVE || !status.is_in_genc;
}

/* Inside, so that no stop is under way when the signal is first ignored. */
static void ignore_signal(void *others_are_outside)
{
    stop_signal_set_ignored(true);
    *(bool *)others_are_outside = task_count() <= 1 || task_list(is_outside_genc);
}

bool world_ignore_signal(void)
{
    enum { NAPS = 250 };
    bool was_ignored = stop_signal_is_ignored(), is_clear = false;
    for (int naps = 0; naps < NAPS && !world_enter(ignore_signal, &is_clear) && !is_clear; naps++)
        sys_nap(NS_PER_MS);
    return was_ignored;
}

void world_handle_signal(void)
{
    stop_signal_set_ignored(false);
}

pid_t *world_expect_sharer(void)
{
    if (!state_get())
        return NULL;
    owns_memory(0); /* or else the sharer could claim it */
    for (size_t i = 0; i < SHARER_LIMIT; i++)
        if (!__atomic_exchange_n(&state->process.sharers[i], 1, __ATOMIC_SEQ_CST))
            return &state->process.sharers[i];
    GENC_STORE(state->process.sharers_unknown, true);
    return NULL;
}

static bool has_sharer(void)
{
    bool found = GENC_LOAD(state->process.sharers_unknown);
    for (size_t i = 0; i < SHARER_LIMIT; i++)
        found |= GENC_LOAD(state->process.sharers[i]) != 0;
    return found;
}

const char *world_stop(void)
{
    GENC_ASSERT(world_is_entered_here());
    GENC_CHECK(lock_is_held(&state->process.entered) && !state->process.stopped);
    struct stopped_thread caller;
    context_describe(&caller, state->process.caller, &state->process.caller_context, 0);
    threads.count = 0;
    if (!ARRAY_PUSH(&threads, caller))
        return "no memory for the list of threads";
    size_t count = task_count();
    if (!count)
        return "the threads cannot be counted without /proc";
    const char *reason = count > 1 ? stop_others(caller.tid) : NULL;
    if (!reason && has_sharer()) {
        park_close();
        reason = "another process shares the heap";
    }
    state->process.stopped = !reason;
    alone_set_certain(!reason);
    return reason;
}

void world_resume(void)
{
    GENC_CHECK(state->process.stopped);
    clean_up();
    state->process.stopped = false;
    alone_set_certain(false);
    park_close();
}

bool world_is_stopped(void)
{
    return state && state->process.stopped;
}

void world_stay_stopped(void)
{
    state->process.stopped = true;
}

bool world_run_alone(void (*work)(void *argument), void *argument)
{
    bool stops = !world_is_stopped() && alone_has_threads();
    if (stops && (!world_is_entered_here() || world_stop()))
        return false;
    work(argument);
    if (stops)
        world_resume();
    return true;
}

const struct stopped_thread *world_threads(size_t *count)
{
    GENC_ASSERT(world_is_stopped());
    *count = threads.count;
    return threads.items;
}

/* No stop signals the child of a vfork, and its count would outlive it. */
static bool is_owner_process(void)
{
    return state && GENC_LOAD(state->process.pid) == sys_call(SYS_getpid);
}

void world_exec_begin(void)
{
    if (!is_owner_process())
        return;
    signal_mask mask = 0;
    signal_mask stop = SIGNALS_ONE(WORLD_SIGNAL);
    __atomic_add_fetch(&state->process.exec_count, 1, __ATOMIC_SEQ_CST);
    /* A thread that had the signal blocked takes here whatever was left pending. */
    long unblocked = sys_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &stop, &mask, sizeof mask);
    while (park_is_open() && lock_is_held(&state->process.entered))
        sys_nap(100 * NS_PER_US);
    /* Returning from any system call delivers a signal that was sent just before. */
    sys_call(SYS_getpid);
    if (unblocked == 0 && mask & stop)
        signals_set_mask(mask, NULL);
}

void world_exec_end(void)
{
    if (is_owner_process())
        __atomic_sub_fetch(&state->process.exec_count, 1, __ATOMIC_SEQ_CST);
}

void world_note_signal_action(void)
{
    if (is_owner_process())
        stop_signal_install();
}
