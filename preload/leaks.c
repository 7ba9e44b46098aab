/* Leak checks as the program meets them: the API, the ways out that skip exit handlers, and the
 * signal calls, which must not show the handler of gc/observe/fatal.h. */
#include "gc/observe/leaks.h"
#include "base/sys.h"
#include "gc/observe/fatal.h"
#include "gc/observe/ignore.h"
#include "gc/observe/triggers.h"
#include "genc.h"
#include "preload/next.h"
#include "preload/threads.h"

#include <stdlib.h>
#include <unistd.h>

long genc_leaks_check(void)
{
    struct leaks_request request = {.cause = SNAPSHOT_FROM_API};
    leaks_check(&request);
    if (!request.error)
        return (long)request.lost_blocks;
    errno = request.error;
    return -1;
}

int genc_leaks_ignore(const void *pointer)
{
    return ignore_add(pointer) ? 0 : -1;
}

GENC_EXPORT void _exit(int status)
{
    triggers_at_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

GENC_EXPORT void _Exit(int status)
{
    _exit(status);
}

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
