/* Address ranges that may nest, and the innermost one that holds an address. */
#pragma once

#include "tools/genc/support/memory.h"

#include <stdint.h>

struct extent {
    uint64_t start;
    uint64_t end;
    /* Among equal ranges, the highest rank counts as innermost. */
    int rank;
    size_t value;
    const struct extent *enclosing;
};

typedef ARRAY(struct extent) extents;

/* Call once, after the last range is pushed. */
void extents_index(extents *all);
const struct extent *extents_find(const extents *all, uint64_t address);
