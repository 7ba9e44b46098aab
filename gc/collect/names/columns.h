/* Which fields of small blocks hold plain integers. One in eight of those would read as an offset
 * to a block, whereas a field of offsets holds nothing else. A field is a place in the blocks of
 * one call site and class. Markers share what they learn, and may lose each other's updates. */
#pragma once

#include "base/hash_map.h"
#include "gc/heap/heap.h"

enum { COLUMN_BITS = 12, COLUMN_PROOF = 8, COLUMN_SCORE_MAX = 63 };

/* A field's hash, with its score in the low bits. */
GENC_SHARED uint32_t columns[1 << COLUMN_BITS];

struct column {
    uint32_t *entry;
    uint32_t tag, score;
};

GENC_INLINE struct column column_at(uintptr_t at)
{
    const struct unit *unit = unit_of(at);
    struct block holder = unit_block(unit, unit_slot(unit, at));
    uint64_t hash = ((uint64_t)word_site(GENC_LOAD(*holder.word)) << 32 | unit->class_index << 16 |
                     (at - holder.start)) *
                    HASH_MAP_MULTIPLIER;
    struct column column = {&columns[hash >> (64 - COLUMN_BITS)],
                            (uint32_t)(hash >> 20) & ~(uint32_t)COLUMN_SCORE_MAX, 0};
    uint32_t score = GENC_LOAD(*column.entry) ^ column.tag;
    column.score = score <= COLUMN_SCORE_MAX ? score : 0;
    return column;
}

GENC_INLINE bool column_is_plain(struct column column)
{
    return column.score >= COLUMN_PROOF;
}

/* For a fair sample of the field's small integers. An offset counts double, so a field that holds
 * either stays in doubt. */
GENC_INLINE void column_learn(struct column column, bool is_aligned)
{
    uint32_t score = is_aligned ? (uint32_t)size_minus(column.score, 2)
                                : GENC_MIN(column.score + 1, (uint32_t)COLUMN_SCORE_MAX);
    if (score != column.score)
        GENC_STORE(*column.entry, column.tag | score);
}
