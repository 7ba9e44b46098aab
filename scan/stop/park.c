#include "scan/stop/park.h"

#include "scan/os/seccomp.h"
#include "scan/os/task.h"
#include "scan/stop/context.h"
#include "scan/stop/resume/resume.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/auxv.h>

/* The si_errno of a stop signal. */
enum { STOP_MARK = 0x67656e00 };

/* An alternate stack needs room for the kernel's frame, which without AMX is at most a page. */
enum { HANDLER_BYTES = 1536, FRAME_LIMIT_BYTES = 4096 };

/* How long the main thread gets to take a pending signal. */
enum { LEADER_NAP_NS = 50000, LEADER_NAPS = 1000 };

/* NULL while the park is closed; otherwise a list that ends in `entrance`. */
static struct arrival *newest;
static struct arrival entrance;

/* Futexes. `arrived` is only a hint, since a thread of an earlier stop may still add to it. */
static uint32_t arrived, awaited, leader_gate, common_gate;
static pid_t leader;

/* Waking a crowd takes milliseconds, so park_close wakes a few and one of those wakes the rest. */
enum { CROWD = 64, RELAY_RUNNERS = 4 };
static bool relay_wanted, relay_used;

static struct signal_action chained;
static world_request_hook *request_hook;
static bool alternate_stacks_unfit, is_deaf;

static void wake(uint32_t *gate, int count)
{
    __atomic_add_fetch(gate, 1, __ATOMIC_RELEASE);
    sys_call(SYS_futex, gate, FUTEX_WAKE_PRIVATE, count);
}

static bool announce(struct arrival *self)
{
    self->earlier = GENC_LOAD(newest);
    while (self->earlier)
        if (__atomic_compare_exchange_n(&newest, &self->earlier, self, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

static GENC_NOINLINE void park(const ucontext_t *context)
{
    struct arrival self = {0};
    context_describe(&self.thread, context, (uintptr_t)&self);
    if (!announce(&self))
        return;
    if (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST) ==
        __atomic_load_n(&awaited, __ATOMIC_SEQ_CST))
        sys_call(SYS_futex, &arrived, FUTEX_WAKE_PRIVATE, 1);
    uint32_t *gate = self.thread.tid == GENC_LOAD(leader) ? &leader_gate : &common_gate;
    for (;;) {
        uint32_t seen = __atomic_load_n(gate, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&self.released, __ATOMIC_ACQUIRE))
            break;
        sys_call(SYS_futex, gate, FUTEX_WAIT_PRIVATE, seen);
    }
    if (GENC_LOAD(relay_wanted) && __atomic_exchange_n(&relay_wanted, false, __ATOMIC_SEQ_CST))
        wake(&common_gate, INT_MAX);
}

/* Does what would have happened without genc. */
static void pass_on(siginfo_t *info, ucontext_t *context)
{
    if (signals_is_caught(&chained)) {
        chained.handler(WORLD_SIGNAL, info, context);
        call_note_handler(context,
                          chained.flags & SA_RESTART ? CALL_RESTARTING : CALL_INTERRUPTING);
    } else if (!chained.handler) {
        signals_die(WORLD_SIGNAL);
    }
}

/* Every signal is blocked, so neither a handler nor cancellation can take a parked thread away. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    world_request_hook *hook = GENC_LOAD(request_hook);
    uint64_t cut_ns = sys_now_ns();
    if (info->si_code == SI_QUEUE && info->si_errno == STOP_MARK) {
        resume_before_stop(context);
        park(context);
    } else if (hook && hook(info, context)) {
        resume_prepare();
    } else {
        pass_on(info, context);
        return;
    }
    /* The signal's details are done with, and no other room outlasts the handler. */
    _Static_assert(sizeof(struct resumption) <= sizeof *info, "it must fit");
    resume_after_signal(context, cut_ns, (struct resumption *)info);
}

static bool install(void)
{
    /* SA_ONSTACK, because a goroutine's stack has no room for a signal frame. */
    struct signal_action ours = {
        .handler = on_signal,
        .flags = SA_SIGINFO | SA_RESTART | SIGNALS_HAS_RESTORER |
                 (GENC_LOAD(alternate_stacks_unfit) ? 0 : SA_ONSTACK),
        .restorer = signals_return,
        .mask = SIGNALS_ALL,
    };
    struct signal_action found = {0};
    if (!signals_action(WORLD_SIGNAL, NULL, &found))
        return false;
    if (GENC_LOAD(is_deaf))
        ours.handler = (signal_handler *)(uintptr_t)SIG_IGN;
    bool was_deaf = !signals_is_caught(&found) && found.restorer == signals_return;
    if (found.handler != on_signal && !was_deaf)
        chained = found;
    else if (found.handler == ours.handler && found.flags == ours.flags)
        return true;
    return signals_action(WORLD_SIGNAL, &ours, NULL);
}

void park_set_deaf(bool deaf)
{
    GENC_STORE(is_deaf, deaf);
    install();
}

bool park_is_deaf(void)
{
    return GENC_LOAD(is_deaf);
}

void world_note_alternate_stack(size_t bytes)
{
    size_t frame_bytes = getauxval(AT_MINSIGSTKSZ);
    if (!frame_bytes || frame_bytes > FRAME_LIMIT_BYTES)
        frame_bytes = FRAME_LIMIT_BYTES;
    if (bytes < frame_bytes + HANDLER_BYTES) {
        GENC_STORE(alternate_stacks_unfit, true);
        install();
    }
}

void world_listen(void)
{
    install();
}

void world_on_request(world_request_hook *hook)
{
    GENC_STORE(request_hook, hook);
    install();
}

/* The handler cannot do without these, and runs under each thread's own seccomp filter. */
static bool handler_is_permitted(void)
{
    static const struct call needed[] = {
        {.number = SYS_rt_sigreturn},
        {.number = SYS_gettid},
        {.number = SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
        {.number = SYS_futex, {0, FUTEX_WAKE_PRIVATE}},
        {.number = SYS_rt_sigprocmask, {SIG_SETMASK, 0, 0, sizeof(signal_mask)}},
    };
    for (size_t i = 0; i < GENC_COUNT(needed); i++)
        if (!seccomp_grants(needed[i].number, needed[i].arguments))
            return false;
    return true;
}

bool park_open(pid_t pid)
{
    if (relay_used)
        wake(&common_gate, INT_MAX); /* The runner may not have got to it yet. */
    relay_used = false;
    GENC_STORE(leader, pid);
    GENC_STORE(arrived, 0);
    GENC_STORE(awaited, 0);
    __atomic_store_n(&newest, &entrance, __ATOMIC_SEQ_CST);
    return !GENC_LOAD(is_deaf) && handler_is_permitted() && install();
}

long park_signal(pid_t pid, pid_t tid)
{
    /* Not tgkill, which glibc's handler would take for a setuid broadcast. */
    siginfo_t info = {.si_signo = WORLD_SIGNAL, .si_errno = STOP_MARK, .si_code = SI_QUEUE};
    return sys_call(SYS_rt_tgsigqueueinfo, pid, tid, WORLD_SIGNAL, &info);
}

const struct arrival *park_newest(void)
{
    return __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
}

void park_wait(size_t count, uint64_t timeout_ns)
{
    __atomic_store_n(&awaited, (uint32_t)count, __ATOMIC_SEQ_CST);
    uint32_t seen = __atomic_load_n(&arrived, __ATOMIC_SEQ_CST);
    struct timespec timeout = sys_timespec(timeout_ns);
    if (seen != count)
        sys_call(SYS_futex, &arrived, FUTEX_WAIT_PRIVATE, seen, &timeout);
}

static signal_mask pending_signals(void)
{
    signal_mask pending = 0;
    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

/* Linux gives a signal for the whole process to the main thread if that will take it, and programs
 * count on it. One that came during the stop would go to whichever thread resumes first. */
static void release_leader(struct arrival *arrival)
{
    signal_mask its_own = ~*(const signal_mask *)&arrival->thread.context->uc_sigmask;
    its_own &= pending_signals();
    if (its_own)
        its_own &= task_process_signals(); /* The rest are the caller's. */
    __atomic_store_n(&arrival->released, true, __ATOMIC_RELEASE);
    wake(&leader_gate, 1);
    for (int naps = 0; its_own && naps < LEADER_NAPS; naps++) {
        sys_nap(LEADER_NAP_NS);
        its_own &= pending_signals();
    }
}

void park_close(void)
{
    if (!park_is_open())
        return;
    resume_prepare();
    struct arrival *others = __atomic_exchange_n(&newest, NULL, __ATOMIC_SEQ_CST);
    for (struct arrival **link = &others; *link != &entrance; link = &(*link)->earlier) {
        struct arrival *arrival = *link;
        if (arrival->thread.tid == leader) {
            *link = arrival->earlier;
            release_leader(arrival);
            break;
        }
    }
    if (others == &entrance)
        return;
    size_t count = 0;
    for (; others != &entrance; count++) {
        struct arrival *earlier = others->earlier;
        __atomic_store_n(&others->released, true, __ATOMIC_RELEASE);
        others = earlier;
    }
    relay_used = count > CROWD;
    __atomic_store_n(&relay_wanted, relay_used, __ATOMIC_SEQ_CST);
    wake(&common_gate, relay_used ? RELAY_RUNNERS : INT_MAX);
}

bool park_is_open(void)
{
    return __atomic_load_n(&newest, __ATOMIC_SEQ_CST) != NULL;
}

void park_forget(void)
{
    GENC_STORE(newest, NULL);
}
