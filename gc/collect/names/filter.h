/* Picks out the few places that the decoders need to look at. Most words are pointers or tiny, so
 * the others are first gathered side by side, and only they are examined.
 *
 * The upper bits of all heap addresses are nearly constant. However an address is shifted, two
 * neighbouring bytes then hold its sixteen bits from one of the eight positions FILTER_FIRST_BIT
 * and up. Its text likewise starts with two known characters. A vector version may pick more than
 * the portable one, but never less. */
#pragma once

#include "base/range.h"

enum {
    FILTER_GROUP = 8, /* words */
    FILTER_GROUPS = 32,
    FILTER_WORDS = FILTER_GROUPS * FILTER_GROUP,
    FILTER_FIRST_BIT = 26,
    FILTER_ADDRESS_BITS = 45, /* no heap address has more */
    FILTER_INVERTED = 8,
    FILTER_PREFIXES = 3,
    FILTER_CENTRES = 4,
    FILTER_TINY = 8, /* the least offset from a field to the next slot */
};

struct filter {
    struct range bounds; /* of the heap, or somewhat more */
    uint32_t reach;      /* more than any offset between blocks, or as much as 32 bits hold */
    uint32_t slack;      /* of `centres` */
    /* By byte value: bit i if it can be the lower or upper byte at position FILTER_FIRST_BIT + i,
     * and bit FILTER_INVERTED + i if its complement can. */
    uint16_t lower[256], upper[256];
    /* The same for vectors, which complement a byte whose top bit is set: [is upper][value], and
     * [is upper][is high nibble][value]. */
    uint8_t folded[2][128], nibbles[2][2][16];
    /* The first two digits: in lower-case hex, and of the lowest and highest address in decimal. */
    uint8_t prefixes[FILTER_PREFIXES][2];
};

/* Words that are not dull. A word is dull if it is a pointer into the heap, if it repeats the two
 * before, or if it is tiny and no name can run into it from the one before. */
struct filter_words {
    size_t count;
    _Alignas(64) uint64_t values[FILTER_WORDS + FILTER_GROUP];
    uint64_t places[FILTER_WORDS + FILTER_GROUP]; /* the address, under the byte that precedes it */
};

static inline uintptr_t filter_address(const struct filter_words *words, size_t index)
{
    return words->places[index] << 8 >> 8;
}

/* By group. Only pairs are set for a tagged pointer, which some names resemble by chance. */
struct filter_picks {
    /* Bit i: byte i may end such a pair, in either order or round its word, or follow a first digit
     * as the second or as a zero. */
    uint64_t pairs[FILTER_GROUPS];
    uint16_t small[FILTER_GROUPS]; /* bit i: 32-bit integer i is within reach of 0, and not tiny */
    /* And it could be an offset to a block, from its own block or its own place. */
    uint16_t aligned[FILTER_GROUPS];
    uint8_t others[FILTER_GROUPS]; /* bit i: word i is neither tiny nor a tagged pointer */
    uint8_t near[FILTER_GROUPS];   /* and its upper half is near one of the centres */
};

struct filter_version {
    /* Adds to `out`, which has room, from the `count` words that are at `address` in the program's
     * memory and follow the word `before`. Returns whether any is a pointer. */
    bool (*gather)(const struct filter *filter, const unsigned char *bytes, uintptr_t address,
                   size_t count, uint64_t before, struct filter_words *out);
    /* The last group is filled up with zeros. */
    void (*pick)(const struct filter *filter, const struct filter_words *words,
                 const uint32_t centres[FILTER_CENTRES], struct filter_picks *out);
};

void filter_build(struct filter *filter, struct range bounds);

extern const struct filter_version filter_portable;

/* This CPU's vector versions, the quickest first, and then NULL. */
const struct filter_version *filter_for_cpu(size_t rank);

/* Where the pair of each pointer in a group ends. */
#define FILTER_OWN_PAIRS 0x2020202020202020U
