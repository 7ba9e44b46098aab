/* Freeing blocks. The inline path takes no lock and makes no call. Any thread, at any time. */
#pragma once

#include "gc/heap/tlab.h"

/* From now on, `observer` is shown every pointer before it is freed. */
void alloc_observe_frees(void (*observer)(void *pointer));

/* The rest of alloc_free: for any pointer, for the start of a small slot, and for a slot that has
 * been made cached. */
void alloc_free_slow(void *pointer);
void alloc_free_aged(void *pointer, slot_word *word);
void alloc_free_cached(void *pointer, slot_word *word);

/* Anything may be passed: what is not a block is reported and left alone. */
GENC_INLINE void alloc_free(void *pointer)
{
    const struct unit *unit;
    if (GENC_UNLIKELY(!unit_for_fast_free((uintptr_t)pointer, &unit))) {
        if (pointer)
            alloc_free_slow(pointer);
        return;
    }
    slot_word *word;
    bool starts_slot = unit_starts_slot(unit, (uintptr_t)pointer, &word);
    struct bin *bin = &tlab_here.bins[unit->class_index];
    if (GENC_UNLIKELY(!starts_slot)) {
        alloc_free_slow(pointer);
        return;
    }
    if (GENC_UNLIKELY((unsigned)GENC_LOAD(*word) - SITE_MANAGED >= SITE_COUNT - SITE_MANAGED)) {
        alloc_free_aged(pointer, word);
        return;
    }
    word_set_site(word, SITE_CACHED);
    GENC_ORDER();
    /* A cycle since the test above may have promoted the block and taken the span's flag off. */
    if (GENC_UNLIKELY(word_load_state(word) != STATE_NEW || bin->top == bin->limit)) {
        alloc_free_cached(pointer, word);
        return;
    }
    bin_push(bin, (struct slot){pointer, word});
}
