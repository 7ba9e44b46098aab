/* Passing a wrapped call on, to libc or to another preloaded library that wraps it too. */
#pragma once

#include "base/compiler.h"

/* The definition that the program would use without genc. Unlike dlsym, it is safe in a signal
 * handler and before any constructor. */
void *next_find(const char *name, void **cache);

GENC_INLINE void *next_cached(const char *name, void **cache)
{
    void *function = GENC_LOAD(*cache);
    return GENC_LIKELY(function) ? function : next_find(name, cache);
}

#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *cache;                                                                        \
        (__typeof__(name) *)next_cached(#name, &cache);                                            \
    })
