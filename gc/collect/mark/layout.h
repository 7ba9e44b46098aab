/* Layouts of typed blocks. A typed block is an array of one layout's elements, and the last bytes
 * of its slot hold the layout's id. A block whose id is not valid is scanned in full. */
#pragma once

#include "base/array.h"
#include "gc/heap/heap.h"

typedef uint32_t layout_id;

/* The first word of a layout's bitmap describes this much, with a shorter element repeated. */
enum { LAYOUT_SHORT_BYTES = 64 * 8 };

struct layout {
    size_t word_count;        /* of an element, in eight-byte words; not 0 */
    const uint64_t *pointers; /* bit i is set if word i is a pointer; lives for good */
};

struct layouts ARRAY(struct layout);
GENC_SHARED struct layouts layout_table;

/* Collector's lock held. 0 if memory is short. */
layout_id layout_add(struct layout layout);

/* NULL if the block is not typed. Collector's lock held. */
const struct layout *layout_of(struct block block);

/* Where a typed block's id is. */
static inline layout_id *layout_trailer(uintptr_t start, size_t slot_bytes)
{
    return (layout_id *)(start + slot_bytes) - 1;
}

/* NULL if the slot's last bytes are not a valid id. Collector's lock held. */
static inline const struct layout *layout_named_in(uintptr_t start, size_t slot_bytes)
{
    layout_id index = GENC_LOAD(*layout_trailer(start, slot_bytes)) - 1;
    return index < layout_table.count ? &layout_table.items[index] : NULL;
}

static inline bool layout_has_pointer_at(const struct layout *layout, size_t offset_bytes)
{
    size_t word = offset_bytes / 8;
    if (word >= layout->word_count)
        word %= layout->word_count;
    return offset_bytes % 8 == 0 && (layout->pointers[word / 64] >> word % 64 & 1);
}
