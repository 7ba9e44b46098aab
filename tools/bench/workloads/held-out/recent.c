/* A cache with a limit in bytes and skewed keys, which evicts what was least recently used. */
#include "workload.h"

#include <string.h>

enum { KEY_BITS = 19 };
#define CACHE_BYTES (24 * MIB)

struct entry {
    struct entry *older, *newer;
    size_t key, bytes;
    unsigned char *body;
};

static struct entry *by_key[1 << KEY_BITS];
static struct entry ring = {.older = &ring, .newer = &ring};

static void unlink_entry(struct entry *entry)
{
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
}

static void link_as_newest(struct entry *entry)
{
    entry->older = ring.older;
    entry->newer = &ring;
    ring.older->newer = entry;
    ring.older = entry;
}

static size_t evict_oldest(void)
{
    struct entry *entry = ring.newer;
    size_t bytes = entry->bytes;
    unlink_entry(entry);
    by_key[entry->key] = NULL;
    drop(entry->body);
    drop(entry);
    return bytes;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    size_t cached_bytes = 0;
    for (size_t i = scaled(1200000); i > 0; i--) {
        size_t key = random_size(&random, 1, KEY_BITS);
        struct entry *entry = by_key[key];
        if (entry) {
            unlink_entry(entry);
        } else {
            size_t bytes = random_size(&random, 48, 6);
            entry = by_key[key] = TAKE(sizeof *entry);
            *entry = (struct entry){
                .key = key, .bytes = bytes, .body = memset(TAKE(bytes), (int)key, bytes)};
            cached_bytes += bytes;
        }
        link_as_newest(entry);
        unsigned char *reply = memcpy(TAKE(entry->bytes), entry->body, entry->bytes);
        sum = mix(sum, reply[entry->bytes / 2]);
        drop(reply);
        while (cached_bytes > CACHE_BYTES)
            cached_bytes -= evict_oldest();
        tick();
    }
    return sum;
}
