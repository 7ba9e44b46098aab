/* The libc calls that block. A wrapper does not retry anything: it leaves a hint for the stop
 * handler (scan/stop/resume/resume.h), and keeps the stop signal out of sets that were built with
 * memset. */
#include "preload/waits.h"

#include "preload/next.h"
#include "preload/observed_calls.h"
#include "scan/os/readable.h"
#include "scan/stop/resume/resume.h"
#include "scan/stop/resume/socket_error.h"
#include "scan/stop/world.h"

#include <sys/socket.h>

/* How the start is timed. A socket's time-out runs on the kernel's coarse clock. */
enum timing { UNTIMED, COARSE, FINE };

enum { NO_SET = -1 };

/* Function, its system call, timing, and the argument that is a signal set. */
#define WRAPPED_CALLS(X)                                                                           \
    X(read, read, COARSE, NO_SET)                                                                  \
    X(__read_chk, read, COARSE, NO_SET)                                                            \
    X(readv, readv, COARSE, NO_SET)                                                                \
    X(preadv2, preadv2, COARSE, NO_SET)                                                            \
    X(preadv64v2, preadv2, COARSE, NO_SET)                                                         \
    X(recv, recvfrom, COARSE, NO_SET)                                                              \
    X(__recv_chk, recvfrom, COARSE, NO_SET)                                                        \
    X(recvfrom, recvfrom, COARSE, NO_SET)                                                          \
    X(__recvfrom_chk, recvfrom, COARSE, NO_SET)                                                    \
    X(write, write, COARSE, NO_SET)                                                                \
    X(writev, writev, COARSE, NO_SET)                                                              \
    X(pwritev2, pwritev2, COARSE, NO_SET)                                                          \
    X(pwritev64v2, pwritev2, COARSE, NO_SET)                                                       \
    X(send, sendto, COARSE, NO_SET)                                                                \
    X(sendto, sendto, COARSE, NO_SET)                                                              \
    X(sendmsg, sendmsg, COARSE, NO_SET)                                                            \
    X(sendmmsg, sendmmsg, COARSE, NO_SET)                                                          \
    X(sendfile, sendfile, COARSE, NO_SET)                                                          \
    X(sendfile64, sendfile, COARSE, NO_SET)                                                        \
    X(splice, splice, COARSE, NO_SET)                                                              \
    X(accept, accept, COARSE, NO_SET)                                                              \
    X(accept4, accept4, COARSE, NO_SET)                                                            \
    X(connect, connect, COARSE, NO_SET)                                                            \
    X(copy_file_range, copy_file_range, UNTIMED, NO_SET)                                           \
    X(getrandom, getrandom, UNTIMED, NO_SET)                                                       \
    X(tcdrain, ioctl, UNTIMED, NO_SET)                                                             \
    X(poll, poll, FINE, NO_SET)                                                                    \
    X(__poll_chk, poll, FINE, NO_SET)                                                              \
    X(ppoll, ppoll, UNTIMED, 3)                                                                    \
    X(__ppoll_chk, ppoll, UNTIMED, 3)                                                              \
    X(select, pselect6, UNTIMED, NO_SET)                                                           \
    X(pselect, pselect6, UNTIMED, 5)                                                               \
    X(epoll_wait, epoll_wait, FINE, NO_SET)                                                        \
    X(epoll_pwait, epoll_pwait, FINE, 4)                                                           \
    X(epoll_pwait2, epoll_pwait2, FINE, 4)                                                         \
    X(usleep, clock_nanosleep, FINE, NO_SET)                                                       \
    X(sem_timedwait, futex, UNTIMED, NO_SET)                                                       \
    X(sem_clockwait, futex, UNTIMED, NO_SET)                                                       \
    X(aio_suspend, futex, UNTIMED, NO_SET)                                                         \
    X(msgrcv, msgrcv, UNTIMED, NO_SET)                                                             \
    X(msgsnd, msgsnd, UNTIMED, NO_SET)                                                             \
    X(semop, semtimedop, UNTIMED, NO_SET)                                                          \
    X(semtimedop, semtimedop, FINE, NO_SET)                                                        \
    X(pause, pause, UNTIMED, NO_SET)                                                               \
    X(sigsuspend, rt_sigsuspend, UNTIMED, 0)                                                       \
    X(sigwait, rt_sigtimedwait, UNTIMED, 0)                                                        \
    X(sigwaitinfo, rt_sigtimedwait, UNTIMED, 0)                                                    \
    X(sigtimedwait, rt_sigtimedwait, FINE, 0)                                                      \
    X(signalfd, signalfd4, UNTIMED, 1)

/* Every argument and result above travels in an integer register, so one type passes them all on.
 * Registers that a function does not use are passed on unread. */
typedef long wrapped_function(long, long, long, long, long, long);

GENC_INLINE uint64_t start_ns(enum timing timing)
{
    if (timing == UNTIMED)
        return 0;
    return sys_clock_ns(timing == FINE ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE);
}

GENC_INLINE bool can_read(const void *argument, size_t bytes)
{
    return argument && !readable_faults(argument, bytes);
}

GENC_INLINE uint64_t span_ns(long address)
{
    const struct timespec *span = (const struct timespec *)address;
    return can_read(span, sizeof *span) ? sys_span_ns(span->tv_sec, span->tv_nsec) : 0;
}

/* See struct resume_hint. It reads the program's memory only where the answer can matter. */
GENC_INLINE uint64_t overwritten_by(long number, long a, long b, long c, long d, long e)
{
    const struct msghdr *header = (const struct msghdr *)b;
    switch (number) {
    case SYS_nanosleep:
        return a == b ? span_ns(a) : 0;
    case SYS_clock_nanosleep:
        return c == d ? span_ns(c) : 0;
    case SYS_recvmmsg:
        return span_ns(e);
    case SYS_recvmsg:
        return c & MSG_WAITALL && can_read(header, sizeof *header) ? header->msg_controllen : 0;
    default:
        return 0;
    }
}

/* Returns the hint to put back afterwards, since a handler may call a wrapper inside another. */
GENC_INLINE const struct resume_hint *leave_hint(struct resume_hint *hint, long number,
                                                 enum timing timing, uint64_t overwritten,
                                                 const void *function)
{
    const struct resume_hint *outer = resume_hint;
    *hint = (struct resume_hint){number,   start_ns(timing),      overwritten,
                                 function, __builtin_dwarf_cfa(), __builtin_return_address(0)};
    GENC_ORDER();
    resume_hint = hint;
    return outer;
}

GENC_INLINE bool fails_with_held_error(long descriptor)
{
    int error = socket_error_take((int)descriptor);
    if (error)
        errno = error;
    return error;
}

GENC_INLINE void strip_stop_signal(long *argument, sigset_t *copy)
{
    const signal_mask *set = (const signal_mask *)*argument;
    if (GENC_UNLIKELY(can_read(set, sizeof *set) && *set & SIGNALS_ONE(WORLD_SIGNAL))) {
        *copy = (sigset_t){{*set & ~SIGNALS_ONE(WORLD_SIGNAL)}};
        *argument = (long)copy;
    }
}

GENC_INLINE long wrap(wrapped_function *next, enum timing timing, int set_at, uint64_t overwritten,
                      struct call call)
{
    long *arguments = call.arguments;
    sigset_t set;
    struct resume_hint hint;
    if (timing == COARSE && fails_with_held_error(arguments[0]))
        return -1;
    if (set_at != NO_SET)
        strip_stop_signal(&arguments[set_at], &set);
    const struct resume_hint *outer = leave_hint(&hint, call.number, timing, overwritten, next);
    long result =
        next(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    resume_hint = outer;
    return result;
}

#define DEFINE_KEEPING(name, system_call, timing, set_at, overwritten)                             \
    GENC_EXPORT wrapped_function wrap_##name __asm__(#name);                                       \
    long wrap_##name(long a, long b, long c, long d, long e, long f)                               \
    {                                                                                              \
        static void *next;                                                                         \
        return wrap(next_cached(#name, &next), timing, set_at, overwritten,                        \
                    (struct call){SYS_##system_call, {a, b, c, d, e, f}, 0});                      \
    }

#define DEFINE_WRAPPER(name, system_call, timing, set_at)                                          \
    DEFINE_KEEPING(name, system_call, timing, set_at, 0)
#define AS_FOR(system_call) overwritten_by(SYS_##system_call, a, b, c, d, e)

WRAPPED_CALLS(DEFINE_WRAPPER)
DEFINE_KEEPING(sleep, clock_nanosleep, FINE, NO_SET, sys_span_ns((unsigned)a, 0))
DEFINE_KEEPING(nanosleep, clock_nanosleep, FINE, NO_SET, AS_FOR(nanosleep))
DEFINE_KEEPING(thrd_sleep, clock_nanosleep, FINE, NO_SET, AS_FOR(nanosleep))
DEFINE_KEEPING(clock_nanosleep, clock_nanosleep, FINE, NO_SET, AS_FOR(clock_nanosleep))
DEFINE_KEEPING(recvmsg, recvmsg, COARSE, NO_SET, AS_FOR(recvmsg))
DEFINE_KEEPING(recvmmsg, recvmmsg, COARSE, NO_SET, AS_FOR(recvmmsg))

GENC_EXPORT int getsockopt(int descriptor, int level, int option, void *value, socklen_t *size)
{
    int result = NEXT(getsockopt)(descriptor, level, option, value, size);
    if (result == 0 && level == SOL_SOCKET && option == SO_ERROR && *size == sizeof(int) &&
        !*(int *)value)
        *(int *)value = socket_error_take(descriptor);
    return result;
}

static int set_argument_of(long number)
{
    switch (number) {
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return 0;
    case SYS_signalfd:
    case SYS_signalfd4:
        return 1;
    case SYS_ppoll:
        return 3;
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return 4;
    default:
        return NO_SET;
    }
}

long waits_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    struct call call = {number, {a, b, c, d, e, f}, 0};
    if (observed_syscall(number, call.arguments, &call.result))
        return call.result;
    sigset_t set;
    struct resume_hint hint;
    long *arguments = call.arguments;
    if (set_argument_of(number) != NO_SET)
        strip_stop_signal(&arguments[set_argument_of(number)], &set);
    waits_syscall_function *next = waits_next_syscall();
    bool is_exec = number == SYS_execve || number == SYS_execveat;
    if (is_exec)
        world_exec_begin();
    const struct resume_hint *outer =
        leave_hint(&hint, number, resume_needs_start(&call) ? FINE : UNTIMED,
                   overwritten_by(number, a, b, c, d, e), next);
    long result = next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
    resume_hint = outer;
    if (is_exec)
        world_exec_end();
    if (number == SYS_rt_sigaction && (int)a == WORLD_SIGNAL && b)
        world_note_signal_action();
    observed_syscall_returned(number, arguments, result);
    return result;
}

waits_syscall_function *waits_next_syscall(void)
{
    static void *next;
    return next_cached("syscall", &next);
}
