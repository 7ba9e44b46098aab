/* Raw system calls. They leave errno alone, are not cancellation points and cannot be interposed,
 * so they are safe inside malloc, signal handlers and stops. Failure is a negative errno. */
#pragma once

#include "base/cpu.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* sys_call(SYS_name, up to six arguments) */
#define sys_call(...) SYS_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_CALL_PADDED(number, a, b, c, d, e, f, ...)                                             \
    cpu_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

#define NS_PER_US ((uint64_t)1000)
#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_S ((uint64_t)1000000000)

/* The monotonic clock, in nanoseconds. */
uint64_t sys_now_ns(void);
