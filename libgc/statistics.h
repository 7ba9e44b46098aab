/* Boehm's statistics, from genc's counters. They include malloc blocks, which share the heap. */
#pragma once

#include "libgc/layer.h"

/* Freed by this thread, and not yet added to the total. */
INTERNAL PER_THREAD size_t statistics_freed_bytes;

void statistics_flush_freed(void);

static inline void statistics_note_free(size_t bytes)
{
    if (UNLIKELY((statistics_freed_bytes += bytes) >= 64 * 1024))
        statistics_flush_freed();
}

/* Under genc_lock. */
void statistics_note_cycle_start(void);
void statistics_note_cycle_end(void);

/* The heap counts as at least this large from now on. */
void statistics_set_least_heap(size_t bytes);

EXPORT size_t GC_get_heap_size(void);
EXPORT extern GC_word GC_gc_no, GC_non_gc_bytes;
