/* The calls by which a program leaves a signal handler for good. See scan/stop/escape.h. */
#include "preload/next.h"
#include "scan/stop/escape.h"

#define DEFINE_WRAPPER(name, landing_of)                                                           \
    GENC_EXPORT escape_function wrap_##name __asm__(#name);                                        \
    int wrap_##name(void *argument, int value)                                                     \
    {                                                                                              \
        static void *cache;                                                                        \
        escape_function *next = next_cached(#name, &cache);                                        \
        if (escape_needs_care())                                                                   \
            escape_postpone(&(struct escape){next, argument, value, landing_of(argument)});        \
        return next(argument, value);                                                              \
    }

DEFINE_WRAPPER(longjmp, escape_landing_of_buffer)
DEFINE_WRAPPER(_longjmp, escape_landing_of_buffer)
DEFINE_WRAPPER(siglongjmp, escape_landing_of_buffer)
DEFINE_WRAPPER(__longjmp_chk, escape_landing_of_buffer)
DEFINE_WRAPPER(setcontext, escape_landing_of_context)
