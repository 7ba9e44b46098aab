/* Blocks in the quarantine whose owner the program has freed. The program may first have copied
 * the owner, as realloc does, and the copy would be lost later than they were: they would expire
 * while it still waits. So they count as reachable until a whole full cycle has seen them. */
#pragma once

#include "gc/collect/mark/colour.h"
#include "gc/heap/heap.h"

/* Marks are final in the spans below this one. */
GENC_SHARED size_t handed_on_final_end;

/* Any thread. Whether the block is in the quarantine, or may be when the sweep comes to it. */
static inline bool handed_on_is_unreached(slot_word word)
{
    unsigned state = word_state(word);
    return word_is_quarantined(word) ||
           (!colour_is_black(state) && !state_is_new(state) && GENC_LOAD(handed_on_final_end));
}

/* Any thread, with no heap lock held. The program is about to free or move this unreached block. */
void handed_on_note_owner(struct block owner);

/* World stopped: as marking begins, with the roots in each stop, and once it cannot fail. */
void handed_on_begin(bool full);
void handed_on_mark(void);
void handed_on_end(void);

/* A copy's marks are about to be applied to this span, and have been to those before. */
static inline void handed_on_note_verdict(size_t span)
{
    GENC_STORE(handed_on_final_end, span + 1);
}
