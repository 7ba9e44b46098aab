/* A hash map of 64-bit words in genc's own memory. One thread writes at a time, while any number
 * read without a lock. A key is never 0, and a value of 0 means "absent". All zero is empty. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HASH_MAP_MULTIPLIER 0x9e3779b97f4a7c15U /* spreads a key over the high bits */

struct hash_map_entry {
    uint64_t key, value;
};

/* An outgrown table stays mapped until hash_map_release, because a reader may still be in it. */
struct hash_map_table {
    size_t mask;
    struct hash_map_table *outgrown;
    struct hash_map_entry entries[];
};

struct hash_map {
    struct hash_map_table *table;
    size_t count;
    bool is_dense; /* a quarter of the memory, for slower look-ups; set while it is empty */
};

/* The key's entry, or the empty one where it would go. */
GENC_INLINE struct hash_map_entry *hash_map_probe(struct hash_map_table *table, uint64_t key,
                                                  bool *found)
{
    for (size_t index = key * HASH_MAP_MULTIPLIER >> 36;; index++) {
        struct hash_map_entry *entry = &table->entries[index & table->mask];
        uint64_t present = __atomic_load_n(&entry->key, __ATOMIC_ACQUIRE);
        *found = present == key;
        if (GENC_LIKELY(*found) || !present)
            return entry;
    }
}

GENC_INLINE uint64_t hash_map_get(const struct hash_map *map, uint64_t key)
{
    struct hash_map_table *table = __atomic_load_n(&map->table, __ATOMIC_ACQUIRE);
    if (GENC_UNLIKELY(!table))
        return 0;
    bool found;
    const struct hash_map_entry *entry = hash_map_probe(table, key, &found);
    return found ? GENC_LOAD(entry->value) : 0;
}

/* False when memory runs out. */
bool hash_map_put(struct hash_map *map, uint64_t key, uint64_t value);

/* Makes the keys absent for which `doomed` is true. */
void hash_map_forget(struct hash_map *map, bool (*doomed)(uint64_t value));

void hash_map_release(struct hash_map *map);

/* A key made of two numbers, the second below UINT32_MAX. */
static inline uint64_t hash_map_pair(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | (second + 1);
}
