/* Chooses the page size of newly mapped heap. Huge pages save most of the cost of faults, but waste
 * memory that is used sparsely, and are not always cheap. The pages lock is held. */
#pragma once

#include "base/range.h"

/* `range` is whole huge pages, and its start is about to hold slots of `slot_bytes`. */
void paging_prepare(struct range range, size_t slot_bytes);

/* This much memory that is not resident has been taken for slots of `slot_bytes`. */
void paging_note_fresh(size_t bytes, size_t slot_bytes);

/* After a step of a cycle, with or without the lock. The marker reads pages that the program has
 * never touched, and those faults must not make its blocks look full. */
void paging_note_own_faults(void);

/* For other memory that will be used densely. */
bool paging_prefers_huge(void);
