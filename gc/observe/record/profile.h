/* For a heap profile: what each stack held when the heap was largest, and how many of its blocks
 * were temporary. Sizes are those that were asked for. Any thread.
 *
 * Threads report in batches, so with several the peak is right to 16 KiB for each. */
#pragma once

#include "gc/observe/record/allocations.h"

struct profile_amounts {
    struct snapshot_amount peak, temporary;
};

void profile_allocated(const slot_word *word, uint32_t node, size_t bytes);

/* Also before a block is resized. */
void profile_freed(const slot_word *word, struct allocation allocation);

/* Call tree's lock held. The first takes in what all threads have noted. */
void profile_update(void);
struct profile_amounts profile_of(uint32_t node);

/* When the heap was largest, by sys_now_ns, or when that was taken in; 0 if nothing was noted. */
uint64_t profile_peak_ns(void);

/* In the child. */
void profile_after_fork(void);
