/* Pages whose black blocks are still to be scanned. Roots are marked without draining, and those of
 * a runtime with a heap of its own may point to millions of small blocks. A stack entry for each
 * would cost a large share of the blocks themselves. For the collecting thread. */
#pragma once

#include "gc/collect/mark/marker.h"

/* Replaces the plain entries from `first` up by their pages, if there is memory for that. */
void grey_pages_absorb(struct work_stack *stack, size_t first);

/* Pushes them all, and forgets them. */
void grey_pages_push(struct marker *marker);
void grey_pages_forget(void);
