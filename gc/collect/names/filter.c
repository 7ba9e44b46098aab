#include "gc/collect/names/filter.h"

#include "base/text.h"

#include <string.h>

static void allow(struct filter *filter, size_t is_upper, unsigned position, unsigned byte,
                  unsigned known)
{
    uint16_t *table = is_upper ? filter->upper : filter->lower;
    if (table[byte] >> position & 1)
        return;
    for (unsigned value = 0; value <= UINT8_MAX; value++)
        for (unsigned inverted = 0; inverted < 2 && !((value ^ byte) & known); inverted++) {
            uint8_t seen = (uint8_t)(inverted ? ~value : value);
            table[seen] |= 1U << (position + inverted * FILTER_INVERTED);
            filter->nibbles[is_upper][0][inverted][seen & 15] |= 1U << position;
            filter->nibbles[is_upper][1][inverted][seen >> 4] |= 1U << position;
        }
}

static void note_digits(uint8_t out[2], const char *text)
{
    memcpy(out, text, 2);
}

void filter_build(struct filter *filter, struct range bounds)
{
    const uintptr_t step = (uintptr_t)1 << FILTER_FIRST_BIT;
    const uint64_t known = ((uint64_t)1 << FILTER_ADDRESS_BITS) - 1;
    *filter = (struct filter){.bounds = bounds};
    for (uintptr_t address = align_down(bounds.start, step); address < bounds.end; address += step)
        for (unsigned position = 0; position < 8; position++)
            for (size_t is_upper = 0; is_upper < 2; is_upper++) {
                unsigned bit = FILTER_FIRST_BIT + position + 8 * (unsigned)is_upper;
                allow(filter, is_upper, position, (uint8_t)(address >> bit),
                      (uint8_t)(known >> bit));
            }
    char text[24];
    text_format(text, sizeof text, "%lx", bounds.start);
    note_digits(filter->digits[0], text);
    text_format(text, sizeof text, "%lu", bounds.start);
    note_digits(filter->digits[1], text);
    text_format(text, sizeof text, "%lu", bounds.end);
    note_digits(filter->digits[2], text);
}

static bool is_digit(const struct filter *filter, size_t place, unsigned char byte)
{
    return (place && filter->digits[0][1] > '9' ? byte | 0x20 : byte) == filter->digits[0][place] ||
           byte == filter->digits[1][place] || byte == filter->digits[2][place];
}

void filter_portably(const struct filter *filter, const unsigned char *bytes, uint64_t before,
                     size_t count, struct filter_line *out)
{
    for (; count--; out++, bytes += FILTER_LINE_BYTES) {
        *out = (struct filter_line){0};
        unsigned char previous = (unsigned char)(before >> 56);
        for (size_t i = 0; i < FILTER_LINE_BYTES; previous = bytes[i++]) {
            unsigned char round = i % 8 ? previous : bytes[i + 7];
            bool ends_pair =
                ((filter->lower[previous] | filter->lower[round]) & filter->upper[bytes[i]]) ||
                (filter->upper[previous] & filter->lower[bytes[i]]);
            out->pairs |= (uint64_t)ends_pair << i;
            for (size_t place = 0; place < 2; place++)
                out->digits[place] |= (uint64_t)is_digit(filter, place, bytes[i]) << i;
        }
        for (size_t i = 0; i < FILTER_LINE_BYTES / 8; i++) {
            uint64_t word;
            memcpy(&word, bytes + 8 * i, sizeof word);
            if (word == before || range_holds(filter->bounds, word))
                out->dull |= 1U << i;
            else if (range_holds(filter->bounds, word << 16 >> 16))
                out->tagged |= 1U << i;
            else if (word > 15)
                out->words |= 1U << i;
            before = word;
        }
    }
}
