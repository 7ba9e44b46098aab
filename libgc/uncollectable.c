#include "libgc/uncollectable.h"

#include "libgc/statistics.h"

struct uncollectable_table *uncollectable_table;

/* The capacity if no entry is free. Under genc_lock. */
static size_t first_free;

/* The old table is left to the collector, since another thread may be reading it. */
static bool grow(void)
{
    const struct uncollectable_table *old = uncollectable_table;
    size_t old_capacity = old ? old->capacity : 0;
    size_t capacity = 2 * old_capacity + 254;
    struct uncollectable_table *table = genc_malloc(sizeof *table + capacity * sizeof(void *));
    if (!table)
        return false;
    table->capacity = capacity;
    for (size_t i = 0; i < capacity; i++)
        table->entries[i] = i < old_capacity ? old->entries[i] : (void *)(i + 1);
    __atomic_store_n(&uncollectable_table, table, __ATOMIC_RELEASE);
    return true;
}

bool uncollectable_add(void *block, size_t slot_bytes)
{
    genc_lock();
    bool has_room = (uncollectable_table && first_free < uncollectable_table->capacity) || grow();
    if (has_room) {
        void **entry = &uncollectable_table->entries[first_free];
        *uncollectable_place(block, slot_bytes) = first_free;
        first_free = (size_t)*entry;
        *entry = block;
        GC_non_gc_bytes += slot_bytes;
    }
    genc_unlock();
    return has_room;
}

void uncollectable_remove(const void *block, size_t slot_bytes)
{
    size_t index = *uncollectable_place(block, slot_bytes);
    genc_lock();
    uncollectable_table->entries[index] = (void *)first_free;
    first_free = index;
    GC_non_gc_bytes -= slot_bytes;
    genc_unlock();
}
