/* Which fields of small blocks hold plain integers. One in eight of those is aligned as an offset
 * to a block would be, and sizes often are, whereas a field of offsets leads to blocks' starts
 * alone. A field is a place in the blocks of one call site and class. Markers share what they
 * learn, and may lose each other's updates. */
#pragma once

#include "base/hash_map.h"
#include "gc/collect/names/name.h"

enum {
    COLUMN_BITS = 12,
    COLUMN_UNALIGNED = NAME_UNRELATED, /* has a score, as each relation does */
    COLUMN_SCORE_BITS = 6,
    COLUMN_SCORE_MAX = (1 << COLUMN_SCORE_BITS) - 1,
    COLUMN_TAG_SHIFT = (COLUMN_UNALIGNED + 1) * COLUMN_SCORE_BITS,
    COLUMN_PROOF = 8,
};

/* A field's hash, above its scores. */
GENC_SHARED uint64_t columns[1 << COLUMN_BITS];

struct column {
    uint64_t *entry;
    uint64_t value;
};

GENC_INLINE struct column column_at(uintptr_t at)
{
    const struct unit *unit = unit_of(at);
    struct block holder = unit_block(unit, unit_slot(unit, at));
    uint64_t hash = ((uint64_t)word_site(GENC_LOAD(*holder.word)) << 32 | unit->class_index << 16 |
                     (at - holder.start)) *
                    HASH_MAP_MULTIPLIER;
    uint64_t *entry = &columns[hash >> (64 - COLUMN_BITS)];
    uint64_t tag = hash << COLUMN_BITS >> COLUMN_TAG_SHIFT << COLUMN_TAG_SHIFT;
    uint64_t value = GENC_LOAD(*entry);
    return (struct column){entry, (value ^ tag) >> COLUMN_TAG_SHIFT ? tag : value};
}

GENC_INLINE uint64_t column_score(struct column column, unsigned which)
{
    return column.value >> which * COLUMN_SCORE_BITS & COLUMN_SCORE_MAX;
}

/* Whether the field's integers fail under that relation, or are unaligned. */
GENC_INLINE bool column_fails(struct column column, unsigned which)
{
    return column_score(column, which) >= COLUMN_PROOF;
}

/* For a fair sample of the field's small integers, with a bit for each score. A pass counts double,
 * so a field that holds either kind stays in doubt. */
GENC_INLINE void column_learn(struct column column, unsigned passes, unsigned failures)
{
    uint64_t value = column.value;
    for (unsigned which = 0; which <= COLUMN_UNALIGNED; which++) {
        uint64_t score = column_score(column, which);
        uint64_t step = (uint64_t)1 << which * COLUMN_SCORE_BITS;
        value += (failures >> which & 1 && score < COLUMN_SCORE_MAX) * step;
        value -= (passes >> which & 1) * GENC_MIN(score, (uint64_t)2) * step;
    }
    if (value != column.value)
        GENC_STORE(*column.entry, value);
}
