/* Picks out, 64 bytes at a time, the few places that the decoders need to look at.
 *
 * The upper bits of all heap addresses are nearly constant. However an address is shifted, two
 * neighbouring bytes then hold its sixteen bits from one of the eight positions FILTER_FIRST_BIT
 * and up. Its text likewise starts with two known characters. */
#pragma once

#include "base/range.h"

enum {
    FILTER_LINE_BYTES = 64,
    FILTER_FIRST_BIT = 26,
    FILTER_ADDRESS_BITS = 45, /* no heap address has more */
    FILTER_INVERTED = 8,
};

struct filter {
    struct range bounds;
    /* By byte value: bit i if it can be the lower or upper byte at position FILTER_FIRST_BIT + i,
     * and bit FILTER_INVERTED + i if its complement can. */
    uint16_t lower[256], upper[256];
    /* The same by nibble, for table look-ups in vectors: [upper][high nibble][inverted]. */
    uint8_t nibbles[2][2][2][16];
    /* The first two digits: in lower-case hex, and of the lowest and highest address in decimal. */
    uint8_t digits[3][2];
};

struct filter_line {
    uint64_t pairs;     /* bit i: byte i may end such a pair, in either order or round its word */
    uint64_t digits[2]; /* bit i: byte i may be the first, or the second, of those digits */
    /* Bit i is for word i, and only the last is set for a word that repeats the one before. */
    uint16_t words;  /* neither tiny nor a pointer into the heap */
    uint16_t tagged; /* such a pointer under a tag, which some names resemble by chance */
    uint32_t dull;   /* a repeat, or a plain pointer */
};

/* Fills in `count` lines. `before` is the word that precedes them. */
typedef void filter_function(const struct filter *filter, const unsigned char *bytes,
                             uint64_t before, size_t count, struct filter_line *out);

void filter_build(struct filter *filter, struct range bounds);

filter_function filter_portably;

/* The vector version, or NULL if this CPU lacks its instructions. */
filter_function *filter_for_cpu(void);
