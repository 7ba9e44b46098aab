/* Picks out, 64 bytes at a time, the few places that the decoders need to look at.
 *
 * The upper bits of all heap addresses are nearly constant. However an address is shifted, two
 * neighbouring bytes then hold its sixteen bits from one of the eight positions FILTER_FIRST_BIT
 * and up. Its text likewise starts with two known characters. A vector version may pick more than
 * the portable one, but never less. */
#pragma once

#include "base/range.h"

enum {
    FILTER_LINE_BYTES = 64,
    FILTER_FIRST_BIT = 26,
    FILTER_ADDRESS_BITS = 45, /* no heap address has more */
    FILTER_INVERTED = 8,
    FILTER_PREFIXES = 3,
    FILTER_CENTRES = 4,
    FILTER_TINY = 16, /* a smaller integer names nothing */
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

/* What to filter. Lines follow each other from `bytes` on. */
struct filter_input {
    const unsigned char *bytes;
    size_t line_count;
    uint64_t before; /* the word that precedes them, which counts as no repeat */
    uint32_t centres[FILTER_CENTRES];
};

/* A word is dull if it repeats the two before or is a pointer into the heap. Nothing is set for
 * one, except pairs for a tagged pointer, which some names resemble by chance. */
struct filter_line {
    /* Bit i: byte i may end such a pair, in either order or round its word, or follow a first digit
     * as the second or as a zero. */
    uint64_t pairs;
    uint16_t small; /* bit i: 32-bit integer i is within reach of zero, and not tiny */
    uint16_t
        aligned; /* and it could be an offset to a block, from its own block or its own place */
    uint8_t small_count, aligned_count;
    uint8_t words;    /* bit i: word i is not tiny */
    uint8_t near;     /* and its upper half is near one of the centres */
    uint8_t pointers; /* bit i: word i is a plain pointer into the heap */
};

/* `bytes` lies at a multiple of 16 in the program's memory. */
typedef void filter_function(const struct filter *filter, const struct filter_input *input,
                             struct filter_line *out);

void filter_build(struct filter *filter, struct range bounds);

filter_function filter_portably;

/* This CPU's vector versions, the quickest first, and then NULL. */
filter_function *filter_for_cpu(size_t rank);

/* Where the pair of each aligned pointer in a line ends. */
#define FILTER_OWN_PAIRS 0x2020202020202020U
