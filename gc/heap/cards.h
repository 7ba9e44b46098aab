/* Cards: a byte for each page of the heap, set while the page may point to a young block. */
#pragma once

#include "gc/heap/heap.h"

/* Any marking thread. */
GENC_INLINE void card_set(uintptr_t address)
{
    GENC_STORE(heap.cards[(address - heap.start) >> PAGE_SHIFT], 1);
}

static inline bool card_is_set(uintptr_t address)
{
    return heap.cards[(address - heap.start) >> PAGE_SHIFT];
}

void cards_set(struct range pages);
void cards_clear_all(void);

/* Clears and returns the first run of set cards from the page at `from` on; empty if none is. */
struct range cards_take_run(uintptr_t from);
