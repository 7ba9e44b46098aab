/* Numbers the places where the program allocates. A site is a call of the malloc family, together
 * with the calls that led to it through wrappers (wrapper.h). No two share a number, until the
 * numbers run out: later ones all get SITE_MALLOC. */
#pragma once

#include "gc/heap/word.h"

#include <stddef.h>

enum {
    SITE_FRAMES = 4, /* so up to three wrappers are looked through */
    SITE_CACHE_ENTRIES = 4096,
    SITE_KEY_SHIFT = 16,
};

/* Where an allocating function was called from. */
struct caller {
    uintptr_t address;      /* the return address */
    const uintptr_t *stack; /* just above it */
};

#define SITE_CALLER()                                                                              \
    ((struct caller){(uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()})

/* An entry is a key above a meaning: a site, or SITE_LIMIT plus the words in a wrapper's frame.
 * The key is a return address, mixed with the key of the wrapper that was called there. */
GENC_SHARED uint64_t site_cache[SITE_CACHE_ENTRIES];

/* Only part of the cache is used while there are few keys. Any mask gives right answers. */
GENC_SHARED size_t site_cache_mask;

/* SITE_COUNT or more if the entry is another key's. */
GENC_INLINE uint64_t site_meaning(size_t index, uint64_t key)
{
    return GENC_LOAD(site_cache[index & GENC_LOAD(site_cache_mask)]) ^ key << SITE_KEY_SHIFT;
}

/* Steps out of a wrapper's frame, and returns the next key. */
GENC_INLINE uint64_t site_step(const uintptr_t **stack, uint64_t key, uint64_t meaning)
{
    *stack += meaning - SITE_LIMIT;
    return (*stack)[-1] + key * 0x6f4f2a35;
}

/* For the fast path: 0 if the caller is new, or while every allocation takes the slow path. */
GENC_INLINE unsigned site_cached(struct caller caller)
{
    for (uint64_t key = caller.address;;) {
        uint64_t meaning = site_meaning(key, key);
        if (GENC_UNLIKELY(meaning >= SITE_LIMIT)) {
            if (GENC_UNLIKELY(meaning >= SITE_COUNT) &&
                (meaning = site_meaning(key ^ 1, key)) >= SITE_COUNT)
                return 0;
            if (meaning >= SITE_LIMIT) {
                key = site_step(&caller.stack, key, meaning);
                continue;
            }
        }
        if (!meaning)
            __builtin_unreachable();
        return (unsigned)meaning;
    }
}

/* `bytes` is the request. On the caller's thread, while its frames stand. */
unsigned site_of(struct caller caller, size_t bytes);

/* The return addresses that make up a site, innermost first. Returns how many: 0 for SITE_MALLOC.
 * Pages lock held. */
size_t site_frames(unsigned site, uintptr_t frames[SITE_FRAMES]);

/* After modules were unloaded: other code at a wrapper's address would have another frame. */
void site_forget_unloaded(void);

/* Smaller blocks with a fixed site may come straight from a thread's cache. It starts at 0, so the
 * first takes the slow path, which may then raise it unless the fast path is disabled. */
GENC_SHARED size_t site_fixed_limit_bytes;
void site_raise_fixed_limit(size_t bytes);

/* In between, site_cached and site_fixed_limit_bytes are always 0. One thread at a time. */
void site_disable_fast_path(void);
void site_enable_fast_path(void);
