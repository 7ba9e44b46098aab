#include "gc/observe/fatal.h"

#include "gc/observe/leak_check.h"
#include "scan/os/alarm.h"
#include "scan/os/signals.h"
#include "scan/stop/world.h"

#include <string.h>

#define POSTPONE_NS (100 * NS_PER_US)
enum { POSTPONEMENTS_MAX = 10000 };

/* Those that ask a program to end. After a crash the heap cannot be trusted. */
static const int guarded_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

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

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    (void)context;
    if (leak_check_is_blocked() && postpone(number))
        return;
    leak_check_run(&(struct occasion){.cause = SNAPSHOT_AT_SIGNAL, .signal = number});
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
    if (sys_call(SYS_getpid) == 1)
        return;
    for (size_t i = 0; i < GENC_COUNT(guarded_signals); i++) {
        guarded |= SIGNALS_ONE(guarded_signals[i]);
        fatal_adjust(guarded_signals[i], NULL);
    }
}
