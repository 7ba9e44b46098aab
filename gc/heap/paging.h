/* The page size of each region, which is a huge page's worth of units. Huge pages save most of the
 * cost of faults, but make untouched memory resident, so new memory gets them only if the last of
 * its kind turned out dense. The pages lock is held.
 *
 * Invariant: no page of a region that is flagged huge has been returned, since khugepaged would
 * bring it back. */
#pragma once

#include "gc/heap/heap.h"

/* Stands for the site of anything shorter than a region: such spans are all one kind. */
enum { PAGING_SHARED = SITE_FREE };

/* Inside world_enter, without the lock. Until then, huge pages are taken to be slow to come. */
void paging_learn_host(void);

/* Whether cycles have the program go through the same memory again and again, which repays a huge
 * page however slow it is to come. */
void paging_note_recycling(bool is_recycled);

/* Whether the heap is large enough for any. */
bool paging_allows_huge(void);

/* Whether the `count` units at `first`, which are about to be used, should get huge pages. They
 * become the sample for the next of their kind. */
bool paging_predict_dense(size_t first, size_t count, unsigned site);

/* Both are whole regions, which for `huge` are mapped. */
void paging_set_huge(size_t first, size_t count, bool is_huge);

static inline bool paging_is_huge(size_t unit)
{
    return heap.region_is_huge[unit / UNITS_PER_HUGE_PAGE];
}
