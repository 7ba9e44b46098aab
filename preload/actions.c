/* The calls that set a signal's action. They must not show the handler of gc/observe/fatal.h. */
#include "base/compiler.h"
#include "gc/observe/fatal.h"
#include "preload/next.h"
#include "preload/threads.h"

#include <signal.h>

GENC_EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    struct sigaction copy;
    int result = NEXT(sigaction)(sig, threads_before_action(act, &copy), oact);
    if (result == 0 && act)
        threads_after_action(sig);
    if (result == 0 && fatal_guards(sig))
        fatal_adjust(sig, oact);
    return result;
}

static sighandler_t as_expected(int number, sighandler_t handler)
{
    struct sigaction old = {.sa_handler = handler};
    if (handler != SIG_ERR)
        threads_after_action(number);
    if (fatal_guards(number))
        fatal_adjust(number, &old);
    return old.sa_handler;
}

#define DEFINE_SIGNAL_CALL(name)                                                                   \
    GENC_EXPORT sighandler_t name(int number, sighandler_t handler)                                \
    {                                                                                              \
        return as_expected(number, NEXT(name)(number, handler));                                   \
    }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
DEFINE_SIGNAL_CALL(signal)
DEFINE_SIGNAL_CALL(sigset)
DEFINE_SIGNAL_CALL(sysv_signal)
DEFINE_SIGNAL_CALL(__sysv_signal) /* what signal is under -std=c11 */
