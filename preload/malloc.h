/* The malloc family, with glibc's behaviour at the edges. These are its two halves. */
#pragma once

#include "gc/alloc.h"

/* A block from this thread's cache, or NULL. */
GENC_INLINE void *malloc_try(size_t bytes, struct caller caller)
{
    unsigned site = site_cached(caller);
    return GENC_LIKELY(site) ? alloc_try(bytes, site) : NULL;
}

/* `alignment_bytes` is a power of two, or 0. */
void *malloc_slowly(size_t bytes, struct caller caller, size_t alignment_bytes, bool zeroed);
