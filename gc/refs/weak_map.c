/* An entry never changes its value: a new entry replaces it, with a young watch. A removed entry
 * keeps its watch until the next sifting. */
#include "gc/refs/weak_map.h"

#include "base/hash_map.h"
#include "gc/collect/collect.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"

enum { MIN_BUCKETS = 4, SHRINK_SHARE = 8 };

static struct map_entry **bucket_of(const genc_map *map, const void *key)
{
    uint64_t hash = (uintptr_t)key * HASH_MAP_MULTIPLIER;
    return &map->buckets[(unsigned __int128)hash * map->bucket_count >> 64];
}

/* The link to the key's entry, or NULL. */
static struct map_entry **find(const genc_map *map, const void *key)
{
    if (!map->entry_count)
        return NULL;
    struct map_entry **link = bucket_of(map, key);
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return *link ? link : NULL;
}

static void insert(genc_map *map, struct map_entry *entry)
{
    struct map_entry **bucket = bucket_of(map, entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

static void remove_at(struct map_entry **link)
{
    struct map_entry *entry = *link;
    *link = entry->next;
    mark_remember(link);
    entry->map->entry_count--;
    *entry = (struct map_entry){0};
}

static void remove_entry(const struct map_entry *entry)
{
    if (entry->key)
        remove_at(find(entry->map, entry->key));
}

void weak_map_remove_dead_keys(bool full)
{
    FOR_EACH_WATCH (watch, WATCH_ENTRY, full)
        if (!fate_is_marked(watch->target))
            remove_entry(watch->owner);
}

static enum fate judge(struct watch *watch)
{
    const struct map_entry *entry = watch->owner;
    enum fate fate = fate_least(fate_of(watch->target), fate_of((uintptr_t)entry));
    if (entry->key && fate != FATE_GONE && fate_is_marked(watch->target))
        return fate_least(fate, fate_of_word(entry->value));
    remove_entry(entry);
    return FATE_GONE;
}

void weak_map_sift(bool full)
{
    watch_sift(WATCH_ENTRY, full, judge);
}

void weak_map_end(struct watch *watch)
{
    remove_entry(watch->owner);
    watch_remove(watch);
}

static void rehash(genc_map *map, struct map_entry **buckets, size_t bucket_count)
{
    struct map_entry **old_buckets = map->buckets;
    size_t old_count = map->bucket_count;
    map->buckets = buckets;
    GENC_STORE(map->bucket_count, bucket_count);
    for (size_t i = 0; i < old_count; i++) {
        for (struct map_entry *entry; (entry = old_buckets[i]);) {
            old_buckets[i] = entry->next;
            insert(map, entry);
        }
    }
}

/* Allocates with no lock held, so that it can collect. Returns whether the map has any buckets. */
static bool fit_buckets(genc_map *map)
{
    size_t entry_count = GENC_LOAD(map->entry_count);
    size_t old_count = GENC_LOAD(map->bucket_count);
    if (entry_count < old_count && entry_count + MIN_BUCKETS >= old_count / SHRINK_SHARE)
        return true;
    size_t bucket_count = GENC_MAX(2 * entry_count, MIN_BUCKETS);
    struct map_entry **buckets = genc_malloc(bucket_count * sizeof(struct map_entry *));
    if (buckets) {
        collect_lock();
        rehash(map, buckets, bucket_count);
        collect_unlock();
    }
    return buckets || old_count;
}

int genc_map_put(genc_map *map, void *key, void *value)
{
    struct block block;
    if (!object_check(map, OBJECT_MAP) || !object_check_block(key, &block) || !fit_buckets(map))
        return -1;
    struct map_entry *entry = object_alloc(OBJECT_ENTRY);
    if (!entry)
        return -1;
    collect_lock();
    bool watched = object_watch(entry, WATCH_ENTRY, &block);
    if (watched) {
        struct map_entry **replaced = find(map, key);
        if (replaced)
            remove_at(replaced);
        *entry = (struct map_entry){.key = key, .value = value, .map = map};
        insert(map, entry);
        map->entry_count++;
    }
    collect_unlock();
    return watched ? 0 : -1;
}

void *genc_map_get(genc_map *map, const void *key)
{
    if (!object_check(map, OBJECT_MAP))
        return NULL;
    collect_lock();
    struct map_entry **link = find(map, key);
    void *value = link ? (*link)->value : refs_fail_null(ENOENT);
    collect_unlock();
    return value;
}

int genc_map_remove(genc_map *map, const void *key)
{
    if (!object_check(map, OBJECT_MAP))
        return -1;
    collect_lock();
    struct map_entry **link = find(map, key);
    if (link)
        remove_at(link);
    collect_unlock();
    return link ? 0 : refs_fail(ENOENT);
}

size_t genc_map_count(genc_map *map)
{
    if (!object_check(map, OBJECT_MAP))
        return 0;
    collect_lock();
    size_t count = map->entry_count;
    collect_unlock();
    return count;
}
