/* Hands out runs of units, lowest address first, which keeps the heap compact and reuses resident
 * memory, and returns free ones to the kernel beyond a reserve (see rules.h). */
#pragma once

#include "gc/heap/heap.h"

void pages_lock(void);
void pages_unlock(void);

/* Pages lock held. The first unit of a mapped run, or 0 if the kernel or GENC_MAX_HEAP refuses.
 * `site` is a large block's. `dirty` receives the part that is not known to be zero. */
size_t pages_take(size_t count, size_t alignment_bytes, unsigned site, struct range *dirty);

/* Pages lock held. Takes the `count` units at `first`, if they are free. */
bool pages_take_at(size_t first, size_t count, unsigned site, struct range *dirty);

/* Pages lock held. */
void pages_give(size_t first, size_t count);

/* Free units that have not been returned. */
static inline size_t pages_idle_bytes(void)
{
    return GENC_LOAD(heap.idle_bytes);
}

/* Free memory that is never returned unasked. The program may set it; 0 restores the default. */
size_t pages_floor_bytes(void);
void pages_set_floor(size_t bytes);

/* Returns up to `most_bytes` of what exceeds the reserve, and tells whether more does. */
bool pages_trim(size_t most_bytes);

/* Returns all free units and empties the reserve. Tells how much that was. */
size_t pages_purge(void);

/* About once a second. */
void pages_tick(void);
void pages_limit_reserve(size_t bytes);

/* How much memory that was not resident has been taken since the last call, if `least_bytes` or
 * more; otherwise 0. Only what is taken while spans have much room counts. */
size_t pages_take_growth(size_t least_bytes);
