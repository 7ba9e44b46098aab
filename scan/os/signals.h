/* Signal masks and actions as the kernel has them. libc's calls refuse to touch WORLD_SIGNAL. */
#pragma once

#include "base/sys.h"

#include <signal.h>

/* The stop signal. glibc keeps it for itself and removes it from the sets that programs build. */
enum { WORLD_SIGNAL = 33 };

/* Likewise glibc's own, for pthread_cancel. */
enum { SIGNALS_CANCEL = 32 };

typedef uint64_t signal_mask;

#define SIGNALS_ALL (~(signal_mask)0)
#define SIGNALS_ONE(number) ((signal_mask)1 << ((number)-1))
#define SIGNALS_HAS_RESTORER 0x04000000UL

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct signal_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void); /* where the handler returns to */
    signal_mask mask;
};

static inline bool signals_is_caught(const struct signal_action *action)
{
    return (uintptr_t)action->handler > (uintptr_t)SIG_IGN;
}

/* Either pointer may be NULL. */
static inline bool signals_action(int number, const struct signal_action *wanted,
                                  struct signal_action *old)
{
    return sys_call(SYS_rt_sigaction, number, wanted, old, sizeof(signal_mask)) == 0;
}

/* `old` may be NULL. */
static inline bool signals_set_mask(signal_mask mask, signal_mask *old)
{
    return sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, old, sizeof mask) == 0;
}

/* In a handler: takes the default action of a fatal signal. If that is forbidden, it exits with the
 * status that a shell would give. Returns only in the first process of a container. */
void signals_die(int number);

/* A restorer: it ends a handler, and is never called. */
void signals_return(void);
