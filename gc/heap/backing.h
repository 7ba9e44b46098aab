/* The kernel memory behind free units: mapping it, choosing its page size, and giving it back.
 * The pages lock is held for everything here. */
#pragma once

#include "base/range.h"

enum {
    BACKING_NONE,  /* not mapped */
    BACKING_CLEAN, /* mapped, and all zeros */
    BACKING_DIRTY, /* in use, or freed lately */
    BACKING_STALE, /* free since the last sign of the clock */
};

/* Maps what is missing of a run of free units that is about to hold slots of `slot_bytes`. */
bool backing_map(size_t first, size_t count, size_t slot_bytes);

/* Accounts for mapped units that leave or join the free ones. `take` returns the part that is not
 * known to be zero. */
struct range backing_take(size_t first, size_t count);
void backing_give(size_t count);

/* This much free memory is not surplus, for now. */
void backing_expect(size_t bytes);

/* Gives back free memory that is surplus or has gone unused for a while. Outside stops only. */
void backing_trim(uint64_t until_ns);

/* Gives back all free memory, and its address space too if `unmap`. Returns the bytes that were
 * resident. */
size_t backing_purge(bool unmap);

/* Free memory that has not been given back. */
size_t backing_idle_bytes(void);
