/* Arrays of side words, one per span. They stay mapped for good, so a stale reader does no harm.
 * The pages lock is held for take, give and return. */
#pragma once

#include "gc/heap/word.h"

#include <stddef.h>

/* An array can be read in whole groups, and the words past its last slot are free. */
enum { WORD_GROUP = 32 };

/* `count` free words, or NULL. */
slot_word *words_take(size_t count);
void words_give(slot_word *words, size_t count);

/* Returns the pages that no array uses to the kernel, if they come to more than `least_bytes`. */
void words_return(size_t least_bytes);

/* Takes no lock. */
size_t words_resident_bytes(void);

GENC_SHARED uintptr_t words_start;

/* A dense number for each slot, below words_number_limit, for tables kept beside the heap. */
static inline size_t words_number(const slot_word *word)
{
    return (size_t)(word - (const slot_word *)words_start);
}

size_t words_number_limit(void);
