/* Raw system calls. They leave errno alone, are not cancellation points and cannot be interposed,
 * so they are safe inside malloc, signal handlers and stops. Failure is a negative errno. */
#pragma once

#include "base/compiler.h"
#include "base/cpu.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

/* When set, a call that it objects to is not made, and fails with EPERM. */
GENC_SHARED bool (*sys_veto)(long number, const long arguments[6]);

/* For a call that only libc can make. */
static inline bool sys_is_vetoed(long number, long first_argument)
{
    bool (*veto)(long, const long *) = GENC_LOAD(sys_veto);
    return veto && veto(number, (const long[6]){first_argument});
}

static inline long sys_call_unless_vetoed(long number, long a, long b, long c, long d, long e,
                                          long f)
{
    bool (*veto)(long, const long *) = GENC_LOAD(sys_veto);
    if (GENC_UNLIKELY(veto) && veto(number, (const long[]){a, b, c, d, e, f}))
        return -EPERM;
    return cpu_syscall(number, a, b, c, d, e, f);
}

/* sys_call(SYS_name, up to six arguments) */
#define sys_call(...) SYS_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_CALL_PADDED(number, a, b, c, d, e, f, ...)                                             \
    sys_call_unless_vetoed(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

#define NS_PER_US ((uint64_t)1000)
#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_S ((uint64_t)1000000000)

/* Saturates at some centuries. */
static inline uint64_t sys_span_ns(int64_t seconds, int64_t nanoseconds)
{
    return GENC_MIN((uint64_t)seconds, UINT64_MAX / 4 / NS_PER_S) * NS_PER_S +
           (uint64_t)nanoseconds;
}

static inline struct timespec sys_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

/* Start-up points this at libc's own function: a replacement may lie, lock or allocate. */
GENC_SHARED int (*sys_read_clock)(clockid_t clock, struct timespec *now);

static inline uint64_t sys_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    sys_read_clock(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The monotonic clock, in nanoseconds. */
uint64_t sys_now_ns(void);

/* Sleeps for less than a second, or until a signal is handled. */
void sys_nap(uint64_t ns);
