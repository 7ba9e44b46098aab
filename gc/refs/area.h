/* Tables that never move: each has addresses of its own, mapped as it grows, and is never scanned.
 * Growing costs no copy, and an entry can be read without a lock. Collector's lock held. */
#pragma once

#include "base/compiler.h"
#include "base/range.h"

#define AREA_BYTES (4 * GIB)

/* The areas before these hold the watches of each kind. The last takes all that is left. */
enum { AREA_LAYOUTS = 11, AREA_HEADS, AREA_COUNT };

/* Set by the first area_grow. */
GENC_SHARED uintptr_t area_base;
GENC_SHARED size_t area_mapped_bytes[AREA_COUNT];

static inline void *area_start(unsigned area)
{
    return (void *)(area_base + area * AREA_BYTES);
}

bool area_grow(unsigned area, size_t bytes);

/* Makes the first `bytes` usable. What is new is zero. */
static inline bool area_reserve(unsigned area, size_t bytes)
{
    return GENC_LIKELY(bytes <= area_mapped_bytes[area]) || area_grow(area, bytes);
}

/* Unmaps most of what lies beyond `bytes`. */
void area_shrink(unsigned area, size_t bytes);

/* Zeroes an area that will be used sparsely, and gives its memory back. False if it is unchanged.
 */
bool area_erase(unsigned area);

/* Asks for huge pages from now on. Areas that fill from the start get them without asking. */
void area_use_huge_pages(unsigned area);
