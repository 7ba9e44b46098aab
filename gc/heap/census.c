#include "gc/heap/census.h"

#include "base/cpu.h"

#include <string.h>

void census_open(struct census *census, size_t span)
{
    census->unit = &heap.units[span];
    census->slot_count = span_slot_count(span);
    census->first = 0;
    memcpy(census->left, census->unit->words, census->slot_count * sizeof(slot_word));
    memset(census->left + census->slot_count, 0, WORD_GROUP * sizeof(slot_word));
}

bool census_next(struct census *census)
{
    for (size_t slot = align_down(census->first, WORD_GROUP); slot < census->slot_count;
         slot += WORD_GROUP) {
        uint32_t used = ~group_match(census->left + slot, UINT32_MAX, 0);
        if (!used)
            continue;
        census->first = slot + (size_t)__builtin_ctz(used);
        census->word = census->left[census->first];
        return true;
    }
    return false;
}

/* Takes the current word out of what is left, and changes it in `words`, if that is not NULL. Plain
 * loops of a fixed length become vectors of any width. */
GENC_INLINE size_t take(struct census *restrict census, slot_word *restrict words, slot_word change)
{
    enum { LANES = 8 };
    const slot_word wanted = census->word;
    uint32_t counts[LANES] = {0};
    slot_word rest[LANES] = {0};
    for (size_t slot = align_down(census->first, LANES); slot < census->slot_count; slot += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            slot_word matches = -(slot_word)(census->left[slot + lane] == wanted);
            counts[lane] -= matches;
            rest[lane] |= census->left[slot + lane] &= ~matches;
            if (words)
                words[slot + lane] ^= change & matches;
        }
    uint32_t count = 0;
    slot_word any = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        count += counts[lane];
        any |= rest[lane];
    }
    census->first = any ? census->first : align_up(census->slot_count, WORD_GROUP);
    return count;
}

CPU_WIDE_TARGET static size_t take_widely(struct census *restrict census, slot_word *restrict words,
                                          slot_word change)
{
    return words ? take(census, words, change) : take(census, NULL, 0);
}

static size_t take_word(struct census *restrict census, slot_word *restrict words, slot_word change)
{
    static int8_t is_wide = -1;
    if (GENC_UNLIKELY(GENC_LOAD(is_wide) < 0))
        GENC_STORE(is_wide, (int8_t)CPU_HAS_WIDE_VECTORS());
    return GENC_LOAD(is_wide) ? take_widely(census, words, change) : take(census, words, change);
}

size_t census_count(struct census *census)
{
    return take_word(census, NULL, 0);
}

size_t census_replace(struct census *census, slot_word word)
{
    return take_word(census, census->unit->words, census->word ^ word);
}

size_t census_visit(struct census *census, void (*visit)(struct block block, void *context),
                    void *context)
{
    for (size_t slot = census->first; slot < census->slot_count; slot++)
        if (census->left[slot] == census->word)
            visit(unit_block(census->unit, slot), context);
    return census_count(census);
}
