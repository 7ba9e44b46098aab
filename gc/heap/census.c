#include "gc/heap/census.h"

#include "gc/heap/span.h"

#include <string.h>

void census_open(struct census *census, size_t span)
{
    census->unit = &heap.units[span];
    census->slot_count = span_slot_count(span);
    census->first = 0;
    memcpy(census->left, census->unit->words,
           align_up(census->slot_count, VECTOR_WORDS) * sizeof(slot_word));
}

bool census_next(struct census *census)
{
    size_t slot = align_down(census->first, VECTOR_WORDS);
    for (; slot < census->slot_count; slot += VECTOR_WORDS) {
        uint64_t halves[2];
        memcpy(halves, census->left + slot, sizeof halves);
        if (!(halves[0] | halves[1]))
            continue;
        while (!census->left[slot])
            slot++;
        census->first = slot;
        census->word = census->left[slot];
        return true;
    }
    return false;
}

/* A comparison gives -1 in each lane that matches. */
GENC_INLINE size_t take(struct census *census, word_vector *words, slot_word replacement)
{
    word_vector *left = (word_vector *)census->left;
    word_vector wanted = (word_vector){0} + census->word;
    word_vector change = wanted ^ replacement;
    word_vector counts = {0};
    size_t end = align_up(census->slot_count, VECTOR_WORDS) / VECTOR_WORDS;
#pragma GCC unroll 4
    for (size_t i = census->first / VECTOR_WORDS; i < end; i++) {
        word_vector matches = (word_vector)(left[i] == wanted);
        counts -= matches;
        left[i] &= ~matches;
        if (words)
            words[i] ^= change & matches;
    }
    size_t count = 0;
    for (size_t lane = 0; lane < VECTOR_WORDS; lane++)
        count += counts[lane];
    return count;
}

size_t census_count(struct census *census)
{
    return take(census, NULL, 0);
}

size_t census_replace(struct census *census, slot_word word)
{
    word_vector *words = (word_vector *)census->unit->words;
    if (!words)
        __builtin_unreachable();
    return take(census, words, word);
}

size_t census_visit(struct census *census, void (*visit)(struct block block, void *context),
                    void *context)
{
    for (size_t slot = census->first; slot < census->slot_count; slot++)
        if (census->left[slot] == census->word)
            visit(unit_block(census->unit, slot), context);
    return census_count(census);
}
