/* Hands out runs of units, lowest address first, which keeps the heap compact and reuses resident
 * memory. The pages lock is held for take, extend and give. */
#pragma once

#include "base/range.h"

void pages_lock(void);
void pages_unlock(void);

/* The first unit of a mapped run, or 0 if the kernel or GENC_MAX_HEAP refuses. `dirty` receives
 * the part that is not known to be zero. */
size_t pages_take(size_t count, size_t alignment_bytes, size_t slot_bytes, struct range *dirty);

/* Takes the `count` units at `first`, if they are free. */
bool pages_take_at(size_t first, size_t count, size_t slot_bytes, struct range *dirty);

void pages_give(size_t first, size_t count);

/* These take the lock. See backing_expect, backing_trim and backing_purge. */
void pages_expect(size_t bytes);
void pages_trim(void);
void pages_trim_until(uint64_t deadline_ns);
size_t pages_purge(void);

/* Free memory that has not been given back. Needs no lock. */
size_t pages_idle_bytes(void);
