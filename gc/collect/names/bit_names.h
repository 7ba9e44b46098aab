/* Names that keep the address's bits in order: shifted, rotated, packed, inverted, negated,
 * byte-swapped, as a double, or cut in two. */
#pragma once

#include "gc/collect/names/filter.h"
#include "gc/collect/names/name.h"

/* The byte at `at` may end one of the filter's pairs. Returns whether a block's start was named,
 * and not by a narrow name. */
bool bit_names_decode(struct name_search *search, const struct filter *filter,
                      const struct view *view, uintptr_t at);

/* The word holds at most 32 bits of the address. */
static inline bool name_is_narrow(const struct name *name)
{
    uint64_t word = view_load(name->view, align_down(name->source, 8), 8);
    return name->missing_bits >= FILTER_ADDRESS_BITS - 32 ||
           word + UINT32_MAX <= 2 * (uint64_t)UINT32_MAX;
}

/* Whether it lies among many other numbers, of which too few are names like it. */
bool bit_names_is_chance(const struct name *name);
