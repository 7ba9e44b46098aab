/* A big chained hash table whose entries are replaced at random, so old pages keep being written.
 */
#include "workload.h"

enum { UPDATES_PER_KEY = 7 };

struct entry {
    struct entry *next;
    uint64_t key;
    void *value;
};

static uint64_t table_put(struct entry **link, uint64_t key, void *value)
{
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    struct entry *old = *link, *entry = TAKE(sizeof *entry);
    *entry = (struct entry){old ? old->next : NULL, key, value};
    *link = entry;
    uint64_t held = old ? retire(old->value) : 0;
    drop(old);
    return held;
}

uint64_t workload_run(void)
{
    size_t key_count = scaled(250000), bucket_count = key_count * 3 / 4 + 1;
    struct entry **buckets = checked(calloc(bucket_count, sizeof(struct entry *)));
    uint64_t random = 1, sum = 0;
    for (size_t i = 0; i < key_count * UPDATES_PER_KEY; i++) {
        uint64_t key = random_below(&random, key_count);
        size_t bytes = random_size(&random, 32, 4);
        void *value = stamp(TAKE(bytes), bytes, (uint32_t)i);
        sum = mix(sum, table_put(&buckets[key % bucket_count], key, value));
        tick();
    }
    return sum;
}
