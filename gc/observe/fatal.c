#include "gc/observe/fatal.h"

#include "gc/observe/leak_check.h"
#include "scan/os/alarm.h"
#include "scan/os/signals.h"
#include "scan/stop/world.h"

#include <string.h>

#define POSTPONE_NS (100 * NS_PER_US)
enum { POSTPONEMENTS_MAX = 10000 };

/* All up to SIGTERM end a program by default, and all but one can be caught. A crash leaves the
 * heap's tables as they were, since they lie apart from the blocks. */
#define GUARDED ((SIGNALS_ONE(SIGTERM + 1) - 1) & ~SIGNALS_ONE(SIGKILL))
#define FAULTS                                                                                     \
    (SIGNALS_ONE(SIGILL) | SIGNALS_ONE(SIGTRAP) | SIGNALS_ONE(SIGBUS) | SIGNALS_ONE(SIGFPE) |      \
     SIGNALS_ONE(SIGSEGV))

static signal_mask guarded;
static struct signal_action hidden[SIGTERM + 1];
static struct alarm postponed[SIGTERM + 1];

/* To the program, this is a signal that came a moment later. */
static bool postpone(int number)
{
    static unsigned count;
    postponed[number].signal = number;
    return GENC_ADD(count, 1) <= POSTPONEMENTS_MAX && alarm_set(&postponed[number], POSTPONE_NS);
}

/* It then strikes as the handler returns, so a core dump shows the fault itself. */
static bool repeat_fault(int number, const siginfo_t *info)
{
    return signals_action(number, &(struct signal_action){0}, NULL) &&
           sys_call(SYS_rt_tgsigqueueinfo, sys_call(SYS_getpid), sys_call(SYS_gettid), number,
                    info) == 0;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool is_fault = FAULTS & SIGNALS_ONE(number) && info->si_code > 0;
    if (!is_fault && number != SIGABRT && leak_check_is_blocked() && postpone(number))
        return;
    if (!world_is_entered_here())
        leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_SIGNAL, .signal = number});
    if (!is_fault || !repeat_fault(number, info))
        signals_die(number);
}

void fatal_adjust(int number, struct sigaction *old)
{
    if (old && old->sa_sigaction == on_signal) {
        old->sa_handler = SIG_DFL;
        old->sa_flags = (int)hidden[number].flags;
        old->sa_restorer = hidden[number].restorer;
        memcpy(&old->sa_mask, &hidden[number].mask, sizeof(signal_mask));
    }
    struct signal_action ours = {
        .handler = on_signal,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SIGNALS_HAS_RESTORER,
        .restorer = signals_return,
        .mask = SIGNALS_ALL & ~SIGNALS_ONE(WORLD_SIGNAL),
    };
    struct signal_action now = {0};
    if (!signals_action(number, NULL, &now) || now.handler)
        return;
    hidden[number] = now;
    /* Another thread may just have set a handler. */
    if (signals_action(number, &ours, &now) && now.handler && now.handler != on_signal)
        signals_action(number, &now, NULL);
}

bool fatal_guards(int number)
{
    return number > 0 && number <= SIGTERM && guarded & SIGNALS_ONE(number);
}

void fatal_init(void)
{
    /* The default action does nothing to the first process of a container. */
    if (guarded || sys_call(SYS_getpid) == 1)
        return;
    guarded = GUARDED;
    for (int number = 1; number <= SIGTERM; number++)
        if (fatal_guards(number))
            fatal_adjust(number, NULL);
}
