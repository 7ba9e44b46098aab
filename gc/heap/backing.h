/* The kernel's memory behind units: mapping it, and returning it. The pages lock is held. */
#pragma once

#include "base/range.h"

enum {
    BACKING_NONE,  /* not mapped */
    BACKING_CLEAN, /* free and all zeros; resident only as part of a huge page */
    BACKING_IDLE,  /* free, and counted in heap.idle_bytes */
    BACKING_STUCK, /* free, but the kernel would not take it back */
    BACKING_USED,
};

/* Maps what is missing of a run of free units, and chooses its page size (see paging.h). */
bool backing_map(size_t first, size_t count, unsigned site);

/* Accounts for mapped units that leave or join the free ones. `take` returns the part that is not
 * known to be zero. */
struct range backing_take(size_t first, size_t count);
void backing_give(size_t first, size_t count);

/* Call before returning any page of these units. */
void backing_use_small_pages(size_t first, size_t count);

/* Returns about this much idle memory. Huge pages that are partly in use come last, if at all. */
void backing_return(size_t bytes, bool may_split);

/* Counts the free parts of huge pages as idle. */
void backing_count_unused_parts(void);

/* Gives up the address space of all free units. */
void backing_unmap_free(void);
