/* When reused memory is zeroed. Pointers left in a reclaimed block would keep other garbage once
 * the block is reused, and that garbage still more. Zeroing starts when the first leak is
 * reclaimed. It would double the cost of big buffers, so those are zeroed only while marking keeps
 * finding pointers in their kind: their size class or, for large blocks, their site. */
#pragma once

#include "gc/heap/class.h"

#include <stdbool.h>
#include <stdint.h>

bool stale_needs_zeroing(unsigned class_index, unsigned site);

/* For leak reports, which erase small blocks themselves. */
void stale_always_zero_large(void);

/* From the collector. */
void stale_note_reclaimed(void);
void stale_note_pointers(unsigned class_index, unsigned site);
void stale_note_cycle(void);

/* What marking has noted, to be passed from a copy of the process to the original. */
enum { STALE_SITE_KINDS = 256 };
struct stale_kinds {
    uint8_t cycles_left[CLASS_COUNT + STALE_SITE_KINDS];
};

struct stale_kinds stale_kinds(void);
void stale_set_kinds(const struct stale_kinds *noted);
