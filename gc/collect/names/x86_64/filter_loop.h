/* The filter, compiled once for each width of vector. The including file defines
 *   FILTER_TARGET         the function attribute that enables its instructions,
 *   WIDTH                 the bytes in a vector,
 *   EQUAL(bits, a, b)     a bit for each lane of that size in which the two are equal,
 *   BELOW(bits, a, b)     the same where a < b, unsigned,
 * and, after the vector types,
 *   load_some(bytes, count)             the first words, with zeros for the rest,
 *   compress(words, lanes)              those lanes, side by side,
 *   fold(bytes)                         the lesser of each byte and its complement,
 *   earlier_word(before, now)           each lane's predecessor, and
 *   look_up(tables, is_upper, folded)   as filter->folded does, from what load_tables(filter) gave.
 */
#include "gc/collect/names/filter.h"

#include <string.h>

enum { LANES = WIDTH / 8, PARTS = FILTER_GROUP / LANES, PREFETCH_BYTES = 2048 };

struct gathering {
    words_vector last, places;
    uint32_t equal; /* bit i + 1: word i equals the one before */
    uint32_t pointers;
    size_t count;
};

FILTER_TARGET GENC_INLINE void gather_lanes(const struct filter *restrict filter,
                                            struct gathering *state, words_vector words,
                                            uint32_t lanes, struct filter_words *restrict out)
{
    const words_vector none = {0};
    words_vector before = earlier_word(state->last, words);
    uint32_t pointers = BELOW(64, words - filter->bounds.start, none + range_bytes(filter->bounds));
    uint32_t tiny = BELOW(64, words | (before >> 48 << 48), none + FILTER_TINY);
    state->equal = state->equal >> LANES | (uint32_t)EQUAL(64, words, before) << 1;
    lanes &= ~(pointers | tiny | (state->equal & state->equal >> 1));
    words_vector values = compress(words, lanes);
    words_vector places = compress(state->places | (before & (uint64_t)UINT8_MAX << 56), lanes);
    memcpy(out->values + state->count, &values, WIDTH);
    memcpy(out->places + state->count, &places, WIDTH);
    state->count += (size_t)__builtin_popcount(lanes);
    state->pointers |= pointers;
    state->places += WIDTH;
    state->last = words;
}

FILTER_TARGET static bool gather(const struct filter *restrict filter, const unsigned char *bytes,
                                 uintptr_t address, size_t count, uint64_t before,
                                 struct filter_words *restrict out)
{
    struct gathering state = {.last = (words_vector){0} + before, .count = out->count};
    for (size_t i = 0; i < LANES; i++)
        state.places[i] = 8 * i;
    state.places += address;
    for (; count > LANES; count -= LANES, bytes += WIDTH) {
        __builtin_prefetch(bytes + PREFETCH_BYTES);
        words_vector words;
        memcpy(&words, bytes, WIDTH);
        gather_lanes(filter, &state, words, (1U << LANES) - 1, out);
    }
    gather_lanes(filter, &state, load_some(bytes, count), (1U << count) - 1, out);
    out->count = state.count;
    return state.pointers;
}

FILTER_TARGET GENC_INLINE uint64_t match_pairs(const struct filter *filter,
                                               const struct tables *tables, words_vector words,
                                               words_vector places)
{
    const bytes_vector none = {0};
    bytes_vector bytes = (bytes_vector)words;
    bytes_vector previous = (bytes_vector)(words << 8 | places >> 56);
    bytes_vector lower = look_up(tables, 0, fold(bytes));
    bytes_vector round = (bytes_vector)((words_vector)lower >> 56);
    bytes_vector found =
        ((look_up(tables, 0, fold(previous)) | round) & look_up(tables, 1, fold(bytes))) |
        (look_up(tables, 1, fold(previous)) & lower);

    const uint8_t(*prefixes)[2] = filter->prefixes;
    uint64_t first = EQUAL(8, previous, none + prefixes[0][0]) |
                     EQUAL(8, previous, none + prefixes[1][0]) |
                     EQUAL(8, previous, none + prefixes[2][0]);
    uint64_t pairs = ~EQUAL(8, found, none) & UINT64_MAX >> (64 - WIDTH);
    return pairs | (first & (EQUAL(8, bytes | 0x20, none + prefixes[0][1]) |
                             EQUAL(8, bytes, none + prefixes[1][1]) |
                             EQUAL(8, bytes, none + prefixes[2][1]) | EQUAL(8, bytes, none)));
}

/* Each half has a bit for the remainders by 16 that its own place, or 0, would make up. */
FILTER_TARGET GENC_INLINE uint32_t match_aligned(words_vector words, words_vector places)
{
    halves_vector remainders = (halves_vector)((places & 8) << 5 | 0x101100000001U);
    return BELOW(32, (halves_vector){0}, remainders >> ((halves_vector)words & 15) & 1);
}

/* The upper half is tried in both lanes of its word, against two centres at a time. */
FILTER_TARGET GENC_INLINE uint32_t match_near(const struct filter *filter,
                                              const words_vector lowest[2], words_vector words)
{
    halves_vector uppers = (halves_vector)(words >> 32 | words >> 32 << 32);
    halves_vector limit = (halves_vector){0} + 2 * filter->slack + 1;
    return BELOW(32, uppers - (halves_vector)lowest[0], limit) |
           BELOW(32, uppers - (halves_vector)lowest[1], limit);
}

FILTER_TARGET static void pick(const struct filter *restrict filter,
                               const struct filter_words *restrict words,
                               const uint32_t centres[FILTER_CENTRES],
                               struct filter_picks *restrict out)
{
    const struct tables tables = load_tables(filter);
    const words_vector none = {0};
    words_vector lowest[2];
    for (size_t i = 0; i < 2; i++)
        lowest[i] = none + ((uint64_t)(centres[2 * i] - filter->slack) << 32 |
                            (centres[2 * i + 1] - filter->slack));
    for (size_t group = 0; group * FILTER_GROUP < words->count; group++) {
        uint64_t pairs = 0;
        uint32_t inside = 0, tiny = 0, narrow = 0, small = 0, aligned = 0, near = 0;
#pragma GCC unroll 2
        for (size_t i = 0; i < PARTS; i++) {
            words_vector now, places;
            memcpy(&now, words->values + group * FILTER_GROUP + i * LANES, WIDTH);
            memcpy(&places, words->places + group * FILTER_GROUP + i * LANES, WIDTH);
            halves_vector halves = (halves_vector)now;
            pairs |= match_pairs(filter, &tables, now, places) << i * (WIDTH % 64);
            inside |= BELOW(64, (now << 16 >> 16) - filter->bounds.start,
                            none + range_bytes(filter->bounds))
                      << LANES * i;
            tiny |= BELOW(64, now, none + FILTER_TINY) << LANES * i;
            narrow |= BELOW(64, now + filter->reach, none + 2 * (uint64_t)filter->reach)
                      << LANES * i;
            small |= (BELOW(32, halves + filter->reach, (halves_vector)none + 2 * filter->reach) &
                      ~BELOW(32, halves + (FILTER_TINY - 1),
                             (halves_vector)none + (2 * FILTER_TINY - 1)))
                     << 2 * LANES * i;
            aligned |= match_aligned(now, places) << 2 * LANES * i;
            near |= match_near(filter, lowest, now) << 2 * LANES * i;
        }
        uint32_t others = (inside | tiny) ^ UINT8_MAX;
        small &= _pdep_u32(others, 0x5555) * 3;
        out->pairs[group] = pairs & ~_pdep_u64(inside, FILTER_OWN_PAIRS);
        out->small[group] = (uint16_t)small;
        out->aligned[group] = (uint16_t)(small & aligned);
        out->others[group] = (uint8_t)others;
        out->near[group] = (uint8_t)(others & ~narrow & _pext_u32(near | near >> 1, 0x5555));
    }
}

static const struct filter_version version = {gather, pick};
