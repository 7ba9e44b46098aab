/* Tries the aligned small integers that the filter has picked in blocks, as far as they are not
 * plainly something else. */
#pragma once

#include "gc/collect/names/filter.h"
#include "gc/collect/names/name.h"

/* For words of blocks that are small enough to have fields. */
void offsets_decode_fields(struct name_search *search, const struct filter_words *words,
                           const struct filter_picks *picks);

/* From one group of those. */
void offsets_learn_fields(const struct filter_words *words, const struct filter_picks *picks,
                          size_t group);

/* For words of one view of larger blocks. */
void offsets_decode_table(struct name_search *search, const struct view *view,
                          const struct filter_words *words, const struct filter_picks *picks);
