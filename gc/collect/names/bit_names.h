/* Names that keep the address's bits in order: shifted, rotated, packed, inverted, negated,
 * byte-swapped, as a double, or cut in two. */
#pragma once

#include "gc/collect/names/filter.h"
#include "gc/collect/names/name.h"

/* The byte at `at` may end one of the filter's pairs. Returns whether a block's start was named. */
bool bit_names_decode(struct name_search *search, const struct filter *filter,
                      const struct view *view, uintptr_t at);

/* Whether the words around that read as `name` does mostly lead to the starts of blocks. */
bool bit_names_recur(const struct name *name);
