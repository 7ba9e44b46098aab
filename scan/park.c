#include "scan/park.h"

#include "scan/context.h"
#include "scan/signals.h"

#include <limits.h>
#include <linux/futex.h>
#include <time.h>

/* The si_errno of a stop signal. */
enum { STOP_MARK = 0x67656e00 };

/* NULL while the park is closed; otherwise a list that ends in `entrance`. */
static struct arrival *newest;
static struct arrival entrance;

/* Futexes. `arrived` is only a hint, since a thread of an earlier stop may still add to it. */
static uint32_t arrived, awaited, closings;

static struct signal_action chained;
static world_request_hook *request_hook;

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
    for (;;) {
        uint32_t seen = __atomic_load_n(&closings, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&self.released, __ATOMIC_ACQUIRE))
            return;
        sys_call(SYS_futex, &closings, FUTEX_WAIT_PRIVATE, seen);
    }
}

/* Does what would have happened without genc. */
static void pass_on(siginfo_t *info, ucontext_t *context)
{
    if (signals_is_caught(&chained)) {
        chained.handler(WORLD_SIGNAL, info, context);
    } else if (!chained.handler) {
        signals_action(WORLD_SIGNAL, &chained, NULL);
        sys_call(SYS_tgkill, sys_call(SYS_getpid), sys_call(SYS_gettid), WORLD_SIGNAL);
    }
}

/* Every signal is blocked, so neither a handler nor cancellation can take a parked thread away. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    world_request_hook *hook = GENC_LOAD(request_hook);
    if (info->si_code == SI_QUEUE && info->si_errno == STOP_MARK)
        park(context);
    else if (!hook || !hook(info, context))
        pass_on(info, context);
}

static bool install(void)
{
    /* SA_ONSTACK, because a goroutine's stack has no room for a signal frame. */
    struct signal_action ours = {
        .handler = on_signal,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SIGNALS_HAS_RESTORER,
        .restorer = signals_return,
        .mask = SIGNALS_ALL,
    };
    struct signal_action found = {0};
    if (!signals_action(WORLD_SIGNAL, NULL, &found))
        return false;
    if (found.handler == on_signal)
        return true;
    chained = found;
    return signals_action(WORLD_SIGNAL, &ours, NULL);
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

bool park_open(void)
{
    GENC_STORE(arrived, 0);
    GENC_STORE(awaited, 0);
    __atomic_store_n(&newest, &entrance, __ATOMIC_SEQ_CST);
    return install();
}

long park_summon(pid_t pid, pid_t tid)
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
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)};
    if (seen != count)
        sys_call(SYS_futex, &arrived, FUTEX_WAIT_PRIVATE, seen, &timeout);
}

void park_close(void)
{
    struct arrival *arrival = __atomic_exchange_n(&newest, NULL, __ATOMIC_SEQ_CST);
    if (!arrival || arrival == &entrance)
        return;
    while (arrival != &entrance) {
        struct arrival *earlier = arrival->earlier;
        __atomic_store_n(&arrival->released, true, __ATOMIC_RELEASE);
        arrival = earlier;
    }
    __atomic_add_fetch(&closings, 1, __ATOMIC_RELEASE);
    sys_call(SYS_futex, &closings, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool park_is_open(void)
{
    return __atomic_load_n(&newest, __ATOMIC_SEQ_CST) != NULL;
}

void park_forget(void)
{
    GENC_STORE(newest, NULL);
}
