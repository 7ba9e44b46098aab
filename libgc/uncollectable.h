/* Uncollectable blocks are ordinary ones that a table keeps alive. Such a block's last word is its
 * place in the table, so any block can be asked, without a lock, whether it is one. */
#pragma once

#include "libgc/layer.h"

enum { UNCOLLECTABLE_EXTRA_BYTES = sizeof(size_t) };

/* Itself a block, so that minor cycles skip the parts that have not changed. A free entry holds the
 * number of the next. */
INTERNAL struct uncollectable_table {
    size_t capacity;
    void *entries[];
} * uncollectable_table;

static inline size_t *uncollectable_place(const void *block, size_t slot_bytes)
{
    return (size_t *)((char *)block + (slot_bytes & -sizeof(size_t))) - 1;
}

static inline bool uncollectable_holds(const void *block, size_t slot_bytes)
{
    const struct uncollectable_table *table =
        __atomic_load_n(&uncollectable_table, __ATOMIC_ACQUIRE);
    if (!table)
        return false;
    size_t index = *uncollectable_place(block, slot_bytes);
    return index < table->capacity && table->entries[index] == block;
}

/* False if memory is short. */
bool uncollectable_add(void *block, size_t slot_bytes);
void uncollectable_remove(const void *block, size_t slot_bytes);
