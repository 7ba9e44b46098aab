#include "gc/collect/names/integers.h"

#include "gc/heap/span.h"

#include <string.h>

enum {
    GAP_SHARE = 12, /* an array has at most one dull word in so many */
    RECORD_MAX_INTEGERS = 32,
    FIELD_RECORDS = 8,
    SPARSE_HIGH = 1 << 24,
    SPARSE_SHARE = 32,
    PLACES = 2 * (FILTER_WORDS + FILTER_WORDS / GAP_SHARE),
};

struct places {
    size_t count;
    uint64_t bits[PLACES / 64 + 1];
};

static bool is_set(const struct places *places, size_t place)
{
    return place < places->count && places->bits[place / 64] >> place % 64 & 1;
}

/* Whether aligned integers follow each other at one stride, from within a record of `edge` on. */
static bool has_field_from(const struct places *aligned, size_t edge, size_t step)
{
    for (size_t i = 0, first = edge; i < RECORD_MAX_INTEGERS; i++, first += step) {
        if (!is_set(aligned, first))
            continue;
        for (size_t stride = 1; stride <= RECORD_MAX_INTEGERS; stride++) {
            size_t count = 1;
            while (count < FIELD_RECORDS && is_set(aligned, first + count * stride * step))
                count++;
            if (count == FIELD_RECORDS)
                return true;
        }
    }
    return false;
}

/* In line, which the compiler's own would not be. */
static size_t count_bits(const uint16_t groups[FILTER_GROUPS], size_t word_count)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    size_t count = 0;
    for (size_t first = 0; first < 2 * word_count; first += 64) {
        uint64_t bits;
        memcpy(&bits, groups + first / 16, sizeof bits);
        bits &= UINT64_MAX >> size_minus(first + 64, 2 * word_count);
        bits -= bits >> 1 & 0x55 * ones;
        bits = (bits & 0x33 * ones) + (bits >> 2 & 0x33 * ones);
        count += ((bits + (bits >> 4)) & 0x0f * ones) * ones >> 56;
    }
    return count;
}

enum integers integers_of(const struct filter_words *words, const struct filter_picks *picks)
{
    const size_t group_count = (words->count + FILTER_GROUP - 1) / FILTER_GROUP;
    size_t small_count = count_bits(picks->small, words->count);
    size_t aligned_count = count_bits(picks->aligned, words->count);
    if (3 * aligned_count > small_count)
        return INTEGERS_ALIGNED;
    const uintptr_t start = filter_address(words, 0);
    const size_t place_count = (filter_address(words, words->count - 1) + 8 - start) / 4;
    /* Random data has few enough to try, and a field would not show in less. */
    if (place_count / 2 > words->count + words->count / GAP_SHARE || aligned_count <= 1 ||
        small_count < words->count / 2 || place_count < (size_t)FIELD_RECORDS * RECORD_MAX_INTEGERS)
        return INTEGERS_MIXED;
    struct places aligned = {.count = place_count};
    for (size_t group = 0; group < group_count; group++)
        FOR_EACH_BIT (bit, picks->aligned[group]) {
            size_t place = (filter_address(words, group * FILTER_GROUP + bit / 2) - start) / 4;
            aligned.bits[place / 64] |= (uint64_t)1 << (place + bit % 2) % 64;
        }
    return has_field_from(&aligned, 0, 1) || has_field_from(&aligned, aligned.count - 1, SIZE_MAX)
               ? INTEGERS_ALIGNED
               : INTEGERS_PLAIN;
}

bool integers_are_sparse(const struct filter_words *words)
{
    size_t low_count = 0;
    size_t high_count = 0;
    for (size_t i = 0; i < 2 * words->count; i++) {
        uint32_t half = (uint32_t)(words->values[i / 2] >> i % 2 * 32);
        low_count += half % GRANULE_BYTES && half <= UINT16_MAX;
        high_count += !(uint16_t)half && half + SPARSE_HIGH >= 2 * SPARSE_HIGH;
    }
    return GENC_MIN(low_count, high_count) >= 2 + words->count / SPARSE_SHARE;
}
