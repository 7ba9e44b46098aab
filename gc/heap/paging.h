/* Chooses the page size of newly mapped heap. Huge pages save most of the cost of faults, but waste
 * memory that is used sparsely, and are not always cheap. The pages lock is held. */
#pragma once

#include "base/range.h"

/* `range` is whole huge pages, and its start is about to hold slots of `slot_bytes`. */
void paging_prepare(struct range range, size_t slot_bytes);

/* For other memory that will be used densely. */
bool paging_prefers_huge(void);
