#include "gc/collect/names/filter.h"

#include "base/compiler.h"
#include "base/text.h"

#include <string.h>

static void allow(struct filter *filter, size_t is_upper, unsigned position, unsigned byte,
                  unsigned known)
{
    uint16_t *table = is_upper ? filter->upper : filter->lower;
    if (table[byte] >> position & 1)
        return;
    for (unsigned value = 0; value <= UINT8_MAX; value++) {
        if ((value ^ byte) & known)
            continue;
        table[value] |= 1U << position;
        table[value ^ UINT8_MAX] |= 1U << (position + FILTER_INVERTED);
        unsigned folded = GENC_MIN(value, value ^ UINT8_MAX);
        filter->folded[is_upper][folded] |= 1U << position;
        filter->nibbles[is_upper][0][folded & 15] |= 1U << position;
        filter->nibbles[is_upper][1][folded >> 4] |= 1U << position;
    }
}

void filter_build(struct filter *filter, struct range bounds)
{
    const uintptr_t step = (uintptr_t)1 << FILTER_FIRST_BIT;
    const uint64_t known = ((uint64_t)1 << FILTER_ADDRESS_BITS) - 1;
    *filter = (struct filter){.bounds = bounds,
                              .reach = (uint32_t)GENC_MIN(range_bytes(bounds), (size_t)INT32_MAX),
                              .slack = (uint32_t)(range_bytes(bounds) >> 31) + 2};
    for (uintptr_t address = align_down(bounds.start, step); address < bounds.end; address += step)
        for (unsigned position = 0; position < 8; position++)
            for (size_t is_upper = 0; is_upper < 2; is_upper++) {
                unsigned bit = FILTER_FIRST_BIT + position + 8 * (unsigned)is_upper;
                allow(filter, is_upper, position, (uint8_t)(address >> bit),
                      (uint8_t)(known >> bit));
            }
    char texts[FILTER_PREFIXES][24];
    text_format(texts[0], sizeof *texts, "%lx", bounds.start);
    text_format(texts[1], sizeof *texts, "%lu", bounds.start);
    text_format(texts[2], sizeof *texts, "%lu", bounds.end);
    for (size_t i = 0; i < FILTER_PREFIXES; i++)
        memcpy(filter->prefixes[i], texts[i], 2);
}

static bool ends_pair(const struct filter *filter, unsigned previous, unsigned round, unsigned byte)
{
    for (size_t i = 0; i < FILTER_PREFIXES; i++)
        if (previous == filter->prefixes[i][0] &&
            (!byte || (i ? byte : byte | 0x20) == filter->prefixes[i][1]))
            return true;
    return (filter->lower[previous] | filter->lower[round]) & filter->upper[byte] ||
           filter->upper[previous] & filter->lower[byte];
}

static bool gather(const struct filter *filter, const unsigned char *bytes, uintptr_t address,
                   size_t count, uint64_t before, struct filter_words *out)
{
    bool has_pointers = false;
    bool was_equal = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        bool is_pointer = range_holds(filter->bounds, word);
        out->values[out->count] = word;
        out->places[out->count] = (address + i * sizeof word) | before >> 56 << 56;
        out->count +=
            !is_pointer && !(word == before && was_equal) && (word >= FILTER_TINY || before >> 48);
        has_pointers |= is_pointer;
        was_equal = word == before;
        before = word;
    }
    return has_pointers;
}

static void pick_halves(const struct filter *filter, const struct filter_words *words, size_t index,
                        struct filter_picks *out)
{
    for (unsigned i = 0; i < 2; i++) {
        uint32_t half = (uint32_t)(words->values[index] >> 32 * i);
        uint64_t place = words->places[index] + 4 * i;
        unsigned bit = 1U << (2 * (index % FILTER_GROUP) + i);
        if (half + filter->reach >= 2 * filter->reach ||
            half + FILTER_TINY - 1 < 2 * FILTER_TINY - 1)
            continue;
        out->small[index / FILTER_GROUP] |= bit;
        if (half % 16 == 0 || (half + place) % 16 == 0 || (half - place) % 16 == 0)
            out->aligned[index / FILTER_GROUP] |= bit;
    }
}

static void pick(const struct filter *filter, const struct filter_words *words,
                 const uint32_t centres[FILTER_CENTRES], struct filter_picks *out)
{
    *out = (struct filter_picks){0};
    for (size_t index = 0; index < words->count; index++) {
        size_t group = index / FILTER_GROUP;
        size_t member = index % FILTER_GROUP;
        uint64_t word = words->values[index];
        uint64_t previous = word << 8 | words->places[index] >> 56;
        for (size_t i = 0; i < 64; i += 8)
            if (ends_pair(filter, (uint8_t)(previous >> i),
                          (uint8_t)(i ? previous >> i : word >> 56), (uint8_t)(word >> i)))
                out->pairs[group] |= (uint64_t)1 << (8 * member + i / 8);
        if (range_holds(filter->bounds, word << 16 >> 16)) {
            out->pairs[group] &= ~(FILTER_OWN_PAIRS & (uint64_t)UINT8_MAX << 8 * member);
        } else if (word >= FILTER_TINY) {
            out->others[group] |= 1U << member;
            for (size_t i = 0; i < FILTER_CENTRES; i++)
                if ((uint32_t)(word >> 32) - centres[i] + filter->slack <= 2 * filter->slack &&
                    word + filter->reach >= 2 * (uint64_t)filter->reach)
                    out->near[group] |= 1U << member;
            pick_halves(filter, words, index, out);
        }
    }
}

const struct filter_version filter_portable = {gather, pick};
