/* In an array of integers, some are aligned by chance, and would read as offsets to blocks. A table
 * of records may have as few offsets among its other fields, but it also has gaps, such as padding
 * and flags, or a whole field of them. */
#pragma once

#include "gc/collect/names/filter.h"

enum integers {
    INTEGERS_PLAIN, /* part of such an array */
    INTEGERS_MIXED,
    INTEGERS_ALIGNED, /* far more often than by chance */
};

/* For words that come from one view. */
enum integers integers_of(const struct filter_words *words, const struct filter_picks *picks);

/* Whether they are bytes or 16-bit numbers among zeros, set without regard to their place in an
 * integer, as in a bitmap or a sparse matrix. */
bool integers_are_sparse(const struct filter_words *words);
