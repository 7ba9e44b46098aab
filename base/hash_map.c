#include "base/hash_map.h"

#include "base/own.h"

/* A small table grows faster, since each one costs page faults. */
enum { FIRST_ENTRIES = 32, SMALL_ENTRIES = 2048 };

static size_t table_bytes(size_t entry_count)
{
    return sizeof(struct hash_map_table) + entry_count * sizeof(struct hash_map_entry);
}

/* The key comes last, so a reader never sees it without its value. */
static bool table_put(struct hash_map_table *table, struct hash_map_entry added)
{
    bool found;
    struct hash_map_entry *entry = hash_map_probe(table, added.key, &found);
    __atomic_store_n(&entry->value, added.value, __ATOMIC_RELEASE);
    __atomic_store_n(&entry->key, added.key, __ATOMIC_RELEASE);
    return !found;
}

static bool grow(struct hash_map *map)
{
    struct hash_map_table *old = map->table;
    size_t entry_count = FIRST_ENTRIES;
    if (old)
        entry_count = (old->mask + 1) * (old->mask < SMALL_ENTRIES - 1 && !map->is_dense ? 4 : 2);
    struct hash_map_table *table = own_alloc(table_bytes(entry_count));
    if (!table)
        return false;
    *table = (struct hash_map_table){.mask = entry_count - 1, .outgrown = old};
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->entries[i].key)
            table_put(table, old->entries[i]);
    __atomic_store_n(&map->table, table, __ATOMIC_RELEASE);
    return true;
}

/* A second probe is a mispredicted branch inside malloc, so tables are kept sparse. */
bool hash_map_put(struct hash_map *map, uint64_t key, uint64_t value)
{
    size_t quarters = map->is_dense ? 3 : 1;
    if ((!map->table || map->count > map->table->mask / 4 * quarters) && !grow(map))
        return false;
    map->count += table_put(map->table, (struct hash_map_entry){key, value});
    return true;
}

void hash_map_forget(struct hash_map *map, bool (*doomed)(uint64_t value))
{
    for (size_t i = 0; map->table && i <= map->table->mask; i++) {
        struct hash_map_entry *entry = &map->table->entries[i];
        if (entry->value && doomed(entry->value))
            GENC_STORE(entry->value, 0);
    }
}

void hash_map_release(struct hash_map *map)
{
    for (struct hash_map_table *table = map->table, *next; table; table = next) {
        next = table->outgrown;
        own_free(table, table_bytes(table->mask + 1));
    }
    *map = (struct hash_map){0};
}
