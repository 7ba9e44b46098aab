/* The filter, compiled once for each width of vector. The including file defines
 *   FILTER_TARGET         the function attribute that enables its instructions,
 *   WIDTH                 the bytes in a vector,
 *   EQUAL(type, a, b)     a bit for each lane of that type in which the two are equal,
 *   BELOW(type, a, b)     the same where a < b, unsigned,
 * and, after the vector types,
 *   earlier_word(before, now), earlier_byte(before, now)   each lane's predecessor, and
 *   look_up(filter, is_upper, folded)                      as filter->folded does. */
#include "gc/collect/names/filter.h"

#include <string.h>

enum { PARTS = FILTER_LINE_BYTES / WIDTH, PREFETCH_BYTES = 2048 };

/* For each byte, the positions at which it can be the lower and the upper byte. */
struct roles {
    bytes_vector lower, upper;
};

FILTER_TARGET GENC_INLINE struct roles roles_of(const struct filter *filter, words_vector words)
{
    bytes_vector bytes = (bytes_vector)words;
    bytes_vector folded = bytes ^ (bytes_vector)((signed_bytes_vector)bytes < 0);
    return (struct roles){look_up(filter, 0, folded), look_up(filter, 1, folded)};
}

FILTER_TARGET GENC_INLINE uint64_t match_pairs(const struct filter *filter, words_vector before,
                                               words_vector words, struct roles *roles)
{
    struct roles now = roles_of(filter, words);
    bytes_vector round = (bytes_vector)((words_vector)now.lower >> 56);
    bytes_vector found = ((earlier_byte(roles->lower, now.lower) | round) & now.upper) |
                         (earlier_byte(roles->upper, now.upper) & now.lower);
    *roles = now;
    const bytes_vector none = {0};
    uint64_t pairs = ~EQUAL(8, found, none) & UINT64_MAX >> (64 - WIDTH);

    /* The two decimal prefixes differ only while the heap lies across a round number. */
    bytes_vector bytes = (bytes_vector)words;
    bytes_vector previous = (bytes_vector)(words << 8 | before >> 56);
    const uint8_t(*prefixes)[2] = filter->prefixes;
    uint64_t hex = EQUAL(8, previous, none + prefixes[0][0]);
    uint64_t decimal = EQUAL(8, previous, none + prefixes[1][0]);
    if (GENC_UNLIKELY(memcmp(prefixes[1], prefixes[2], 2) != 0))
        return pairs | hex | decimal | EQUAL(8, previous, none + prefixes[2][0]);
    return pairs | (hex & EQUAL(8, bytes | 0x20, none + prefixes[0][1])) |
           (decimal & EQUAL(8, bytes, none + prefixes[1][1])) |
           ((hex | decimal) & EQUAL(8, bytes, none));
}

FILTER_TARGET GENC_INLINE void match_halves(const struct filter *filter,
                                            const struct filter_input *input, words_vector words,
                                            uint32_t out[3])
{
    const halves_vector none = {0};
    halves_vector places;
    for (unsigned i = 0; i < WIDTH / 4; i++)
        places[i] = 4 * i;
    halves_vector halves = (halves_vector)words;
    out[0] = BELOW(32, halves + filter->reach, none + 2 * filter->reach) &
             ~BELOW(32, halves + FILTER_TINY, none + 2 * FILTER_TINY);
    out[1] = EQUAL(32, halves & 15, none) | EQUAL(32, (halves + places) & 15, none) |
             EQUAL(32, (halves - places) & 15, none);
    out[2] = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < FILTER_CENTRES; i++)
        out[2] |=
            BELOW(32, halves + (filter->slack - input->centres[i]), none + 2 * filter->slack + 1);
}

FILTER_TARGET static void filter_vectors(const struct filter *restrict filter,
                                         const struct filter_input *restrict input,
                                         struct filter_line *restrict out)
{
    const words_vector none = {0};
    const words_vector span = none + range_bytes(filter->bounds);
    const unsigned char *bytes = input->bytes;
    words_vector last = none + input->before;
    uint32_t equal = 0; /* bit i + 1: word i equals the one before */
    for (size_t count = input->line_count; count--; out++, bytes += FILTER_LINE_BYTES) {
        __builtin_prefetch(bytes + PREFETCH_BYTES);
        words_vector words[PARTS + 1] = {last};
        words_vector before[PARTS];
        uint32_t dull = 0, inside = 0, tiny = 0, narrow = 0;
#pragma GCC unroll 2
        for (size_t i = 0; i < PARTS; i++) {
            memcpy(&last, bytes + i * WIDTH, WIDTH);
            words[i + 1] = last;
            before[i] = earlier_word(words[i], last);
            equal |= EQUAL(64, last, before[i]) << (4 * i + 1);
            dull |= BELOW(64, last - filter->bounds.start, span) << 4 * i;
            tiny |= BELOW(64, last, none + FILTER_TINY) << 4 * i;
        }
        uint8_t pointers = (uint8_t)dull;
        dull |= equal & equal >> 1;
        equal >>= 8;
        /* A name may end in the first byte of a tiny word. */
        if ((dull | tiny) == UINT8_MAX &&
            (dull & 1 || !(bytes[0] | words[0][WIDTH / 8 - 1] >> 56))) {
            *out = (struct filter_line){.pointers = pointers};
            continue;
        }
        struct roles roles = roles_of(filter, words[0]);
        uint64_t pairs = 0;
        uint32_t halves[3] = {0};
#pragma GCC unroll 2
        for (size_t i = 0; i < PARTS; i++) {
            words_vector now = words[i + 1];
            inside |= BELOW(64, (now << 16 >> 16) - filter->bounds.start, span) << 4 * i;
            narrow |= BELOW(64, now + filter->reach, none + 2 * (uint64_t)filter->reach) << 4 * i;
            pairs |= match_pairs(filter, before[i], now, &roles) << i * (WIDTH % 64);
            uint32_t part[3];
            match_halves(filter, input, now, part);
#pragma GCC unroll 3
            for (size_t kind = 0; kind < 3; kind++)
                halves[kind] |= part[kind] << 8 * i;
        }
        uint32_t chosen = (dull | inside | tiny) ^ UINT8_MAX;
        uint32_t small = halves[0] & _pdep_u32(chosen, 0x5555) * 3;
        *out = (struct filter_line){
            .pairs = pairs & ~(_pdep_u64(dull, 0x0101010101010101U) * UINT8_MAX) &
                     ~_pdep_u64(inside, FILTER_OWN_PAIRS),
            .small = (uint16_t)small,
            .aligned = (uint16_t)(small & halves[1]),
            .small_count = (uint8_t)__builtin_popcount(small),
            .aligned_count = (uint8_t)__builtin_popcount(small & halves[1]),
            .pointers = pointers,
            .words = (uint8_t)chosen,
            .near = (uint8_t)(chosen & ~narrow & _pext_u32(halves[2], 0xaaaa)),
        };
    }
}
