/* Included ahead of every source of the faulty library. Sends each system call through calls.c,
 * and lists the place where it is written, whether or not it ever runs. */
#pragma once

#include "base/sys.h"

#include <pthread.h>
#include <sched.h>

struct fault_place {
    const char *file, *function;
    const char *call; /* as written; its name ends at the first comma */
    int line;
    bool is_traced;
};

#define FAULT_HERE(call_name)                                                                      \
    __extension__({                                                                                \
        static struct fault_place place_ = {__FILE__, __func__, call_name, __LINE__, false};       \
        __attribute__((used, section("fault_places"))) static struct fault_place *entry_ =         \
            &place_;                                                                               \
        &place_;                                                                                   \
    })

/* The error that the call is to fail with, or 0. */
int fault_choose(struct fault_place *place, long number, long second_argument);

long fault_call(struct fault_place *place, long number, long a, long b, long c, long d, long e,
                long f);

#undef sys_call
#define sys_call(...) FAULT_CALL(#__VA_ARGS__, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define FAULT_CALL(name, number, a, b, c, d, e, f, ...)                                            \
    fault_call(FAULT_HERE(name), number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),    \
               (long)(f))

/* The calls that genc makes through libc. Its top layer defines these names instead. */
#ifndef FAULT_TOP_LAYER
#define clone(...) (fault_choose(FAULT_HERE("clone"), SYS_clone, 0) ? -1 : clone(__VA_ARGS__))
#define pthread_create(...)                                                                        \
    (fault_choose(FAULT_HERE("pthread_create"), SYS_clone, 0) ? EAGAIN                             \
                                                              : pthread_create(__VA_ARGS__))
#endif
