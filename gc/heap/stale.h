/* When reused memory is zeroed. Pointers left in a reclaimed block would keep other garbage once
 * the block is reused, and that garbage still more. Zeroing starts when the first leak is
 * reclaimed. It would double the cost of big buffers, so those are zeroed only while marking keeps
 * finding pointers in their kind: their size class or, for large blocks, their site. */
#pragma once

#include <stdbool.h>

bool stale_needs_zeroing(unsigned class_index, unsigned site);

/* For leak reports, which erase small blocks themselves. */
void stale_always_zero_large(void);

/* From the collector. */
void stale_note_reclaimed(void);
void stale_note_pointers(unsigned class_index, unsigned site);
void stale_note_cycle(void);
