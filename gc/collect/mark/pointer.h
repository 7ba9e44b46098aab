/* What counts as a pointer. Any eight bytes, at any offset, are a candidate if their low 48 bits
 * lie in the heap. A candidate keeps
 *   - the block that it points into; if its top 16 bits are a tag, only when it points into the
 *     first TAGGED_REACH_BYTES, or random data would keep most large blocks;
 *   - the block that starts within the next eight bytes, as for a 1-based array, unless the
 *     candidate is stored in the block that it points into. */
#pragma once

#include "base/window.h"
#include "gc/heap/heap.h"

enum {
    POINTER_BYTES = 8,
    POINTER_BITS = 48,
    POINTER_WINDOW_BYTE = WINDOW_SHIFT / 8, /* the same in every heap address */
    TAGGED_REACH_BYTES = 64,
};

static inline uintptr_t pointer_address(uint64_t value)
{
    return value & (((uint64_t)1 << POINTER_BITS) - 1);
}

static inline unsigned char pointer_window_byte(void)
{
    return (unsigned char)(heap.start >> WINDOW_SHIFT);
}

/* Finds the blocks, at most two, that `value` keeps when it is stored at `source`. */
static inline size_t pointer_targets(uint64_t value, uintptr_t source, struct block targets[2])
{
    uintptr_t address = pointer_address(value);
    size_t count = 0;
    if (block_find(address, &targets[0])) {
        if (source - targets[0].start < targets[0].slot_bytes)
            return 1;
        count += value == address || address - targets[0].start < TAGGED_REACH_BYTES;
    }
    uintptr_t next = address + POINTER_BYTES;
    return count + (block_find(next, &targets[count]) && targets[count].start > address);
}
