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

static void filter_halves(const struct filter *filter, uint64_t word, size_t index,
                          struct filter_line *out)
{
    for (size_t i = 2 * index; i < 2 * index + 2; i++, word >>= 32) {
        uint32_t half = (uint32_t)word;
        if (half + filter->reach >= 2 * filter->reach || half + FILTER_TINY <= 2 * FILTER_TINY - 1)
            continue;
        out->small |= 1U << i;
        out->small_count++;
        if (half % 16 == 0 || (half + 4 * i) % 16 == 0 || (half - 4 * i) % 16 == 0) {
            out->aligned |= 1U << i;
            out->aligned_count++;
        }
    }
}

static void filter_word(const struct filter *filter, const struct filter_input *input,
                        uint64_t word, uint64_t before, bool is_repeat, size_t index,
                        struct filter_line *out)
{
    out->pointers |= range_holds(filter->bounds, word) << index;
    if (is_repeat || range_holds(filter->bounds, word))
        return;
    uint64_t previous = word << 8 | before >> 56;
    for (size_t i = 0; i < 64; i += 8)
        if (ends_pair(filter, (uint8_t)(previous >> i), (uint8_t)(i ? previous >> i : word >> 56),
                      (uint8_t)(word >> i)))
            out->pairs |= (uint64_t)1 << (8 * index + i / 8);
    if (range_holds(filter->bounds, word << 16 >> 16)) {
        out->pairs &= ~(FILTER_OWN_PAIRS & (uint64_t)UINT8_MAX << 8 * index);
    } else if (word >= FILTER_TINY) {
        out->words |= 1U << index;
        for (size_t i = 0; i < FILTER_CENTRES; i++)
            if ((uint32_t)(word >> 32) - input->centres[i] + filter->slack <= 2 * filter->slack &&
                word + filter->reach >= 2 * (uint64_t)filter->reach)
                out->near |= 1U << index;
        filter_halves(filter, word, index, out);
    }
}

void filter_portably(const struct filter *filter, const struct filter_input *input,
                     struct filter_line *out)
{
    const size_t line_words = FILTER_LINE_BYTES / sizeof(uint64_t);
    memset(out, 0, input->line_count * sizeof *out);
    uint64_t before = input->before;
    bool was_equal = false;
    for (size_t i = 0; i < input->line_count * line_words; i++) {
        uint64_t word;
        memcpy(&word, input->bytes + i * sizeof word, sizeof word);
        filter_word(filter, input, word, before, word == before && was_equal, i % line_words,
                    out + i / line_words);
        was_equal = word == before;
        before = word;
    }
}
