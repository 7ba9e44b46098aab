/* What counts as a pointer. Any eight bytes, at any offset, are a candidate if their low 48 bits
 * lie in the heap. A candidate leads to
 *   - the block that it points into, and
 *   - the block that starts within the next eight bytes, as for a 1-based array, unless the
 *     candidate is stored in the block that it points into.
 * Random data has many whose top 16 bits are a tag, so the marker looks at their surroundings. */
#pragma once

#include "base/window.h"
#include "gc/heap/heap.h"

enum {
    POINTER_BYTES = 8,
    POINTER_BITS = 48,
    POINTER_WINDOW_BYTE = WINDOW_SHIFT / 8, /* the same in every heap address */
    TAGGED_SURE_BYTES = 64, /* a tagged pointer this near its block's start keeps it anywhere */
};

static inline uintptr_t pointer_address(uint64_t value)
{
    return value & (((uint64_t)1 << POINTER_BITS) - 1);
}

static inline unsigned char pointer_window_byte(void)
{
    return (unsigned char)(heap_range().start >> WINDOW_SHIFT);
}

/* Finds the blocks, at most two, that `value` leads to when it is stored at `source`. */
static inline size_t pointer_targets(uint64_t value, uintptr_t source, struct block targets[2])
{
    uintptr_t address = pointer_address(value);
    size_t count = 0;
    if (block_find(address, &targets[0])) {
        if (source - targets[0].start < targets[0].slot_bytes)
            return 1;
        count++;
    }
    uintptr_t next = address + POINTER_BYTES;
    return count + (block_find(next, &targets[count]) && targets[count].start > address);
}

/* A pointer that starts here has its upper bytes at the start of the next word. */
static inline bool pointer_may_be_integer(uintptr_t source)
{
    return source % 8 >= POINTER_WINDOW_BYTE;
}
