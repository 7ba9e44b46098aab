/* Numbers the program's calls to malloc. Numbers are given out in turn, so the first 250 call sites
 * differ unless their addresses are equal in the low 14 bits. A call from a well-known wrapper,
 * such as strdup or operator new, takes the number of the call to the wrapper. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SITE_TABLE_SIZE = 1 << 14, SITE_WRAPPERS = 61, SITE_DEPTH_SHIFT = 56 };

/* Where an allocating function was called from. */
struct caller {
    uintptr_t address;      /* the return address */
    const uintptr_t *stack; /* just above it */
};

#define SITE_CALLER()                                                                              \
    ((struct caller){(uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()})

GENC_SHARED uint8_t site_fast_table[SITE_TABLE_SIZE];

/* A return address into a wrapper and, in the top byte, how far up the stack the next one is. */
GENC_SHARED uint64_t site_wrappers[SITE_WRAPPERS];

GENC_INLINE uintptr_t site_look_through(struct caller caller)
{
    uint64_t wrapper = GENC_LOAD(site_wrappers[(uint32_t)caller.address % SITE_WRAPPERS]);
    bool known = (wrapper ^ caller.address) << (64 - SITE_DEPTH_SHIFT) == 0;
    return known ? caller.stack[wrapper >> SITE_DEPTH_SHIFT] : caller.address;
}

/* For the fast path: 0 if the caller is new, or while every allocation takes the slow path. */
GENC_INLINE unsigned site_cached(struct caller caller)
{
    unsigned site = site_fast_table[caller.address % SITE_TABLE_SIZE];
    return GENC_LIKELY(site) ? site : site_fast_table[site_look_through(caller) % SITE_TABLE_SIZE];
}

unsigned site_of(struct caller caller);

/* Smaller blocks with a fixed site may come straight from a thread's cache. It starts at 0, so the
 * first takes the slow path, which may then raise it unless the fast path is disabled. */
GENC_SHARED size_t site_fixed_limit_bytes;
void site_raise_fixed_limit(size_t bytes);

/* In between, site_cached and site_fixed_limit_bytes are always 0. One thread at a time. */
void site_disable_fast_path(void);
void site_enable_fast_path(void);
