/* Checks the pointers that the program hands back. Any thread. */
#pragma once

#include "gc/collect/quarantine/handed_on.h"
#include "gc/heap/heap.h"

/* Counts and logs a pointer that `call` will leave alone. */
void owner_report_misuse(const void *pointer, const char *call);

/* Whether the program may free or resize a watched block. If so, and `release`, its watchers hear
 * that it is going. */
bool owner_ask_watchers(struct block block, bool release);

/* A block that the program owns, and in which nobody else takes an interest. */
static inline bool owner_is_sole(slot_word word)
{
    return word_site(word) >= SITE_MANAGED && !(word_state(word) & STATE_WATCHED) &&
           !handed_on_is_unreached(word);
}

/* Finds a block that the program may free or resize. */
GENC_INLINE bool owner_find_block(void *pointer, struct block *block, bool release)
{
    return block_find_exact(pointer, block) &&
           (GENC_LIKELY(!(word_load_state(block->word) & STATE_WATCHED)) ||
            owner_ask_watchers(*block, release));
}
