/* Names that depend on where they are kept: an offset from, or an XOR with, the address of their
 * own word or block. In a block these are small integers, and only a block's very start counts. */
#pragma once

#include "gc/collect/names/name.h"

/* An integer of 4 or 8 bytes at `at`, in the heap, that is no larger than the heap. */
void relative_names_decode(struct name_search *search, const struct view *view, uintptr_t at,
                           int64_t offset, size_t width_bytes);

/* A word at `at`, in a block or a root, that is no such small integer. */
void relative_names_decode_wide(struct name_search *search, const struct view *view, uintptr_t at,
                                uint64_t word);

enum recurrence { RECURS_NOT, RECURS, RECURS_ALIKE /* they name blocks of one call site */ };

/* Whether this integer and those in like places, in the blocks or records around, all name blocks.
 * Only the name's view, source, relation and width are read. */
enum recurrence relative_names_recur(const struct name *name);
