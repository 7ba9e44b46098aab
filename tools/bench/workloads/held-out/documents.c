/* A service parses nested documents, whose arrays grow as they are read, and caches a few. */
#include "workload.h"

#include <string.h>

enum { CACHED_COUNT = 400, CACHE_ONE_IN = 8, DOCUMENT_DEPTH = 4 };

struct value {
    char *text;
    struct value **items;
    size_t count;
};

static struct value *cache[CACHED_COUNT];

static struct value *parse(uint64_t *random, int depth)
{
    struct value *value = checked(calloc(1, sizeof *value));
    if (depth == 0 || (depth < DOCUMENT_DEPTH && random_below(random, 3) == 0)) {
        size_t length = random_size(random, 2, 6);
        value->text = memset(TAKE(length + 1), 'a', length);
        value->text[length] = '\0';
        return value;
    }
    for (size_t left = 1 + random_below(random, 9), capacity = 0; left > 0; left--) {
        if (value->count == capacity) {
            capacity = capacity ? 2 * capacity : 2;
            value->items = checked(realloc(value->items, capacity * sizeof(struct value *)));
        }
        value->items[value->count++] = parse(random, depth - 1);
    }
    tick();
    return value;
}

static uint64_t print_and_drop(struct value *value)
{
    if (!value)
        return 0;
    uint64_t sum = value->text ? strlen(value->text) : 0;
    for (size_t i = 0; i < value->count; i++)
        sum = mix(sum, print_and_drop(value->items[i]));
    drop(value->text);
    drop(value->items);
    drop(value);
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(15000); i > 0; i--) {
        struct value *document = parse(&random, DOCUMENT_DEPTH);
        if (i % CACHE_ONE_IN == 0) {
            struct value **slot = &cache[random_below(&random, CACHED_COUNT)];
            struct value *evicted = *slot;
            *slot = document;
            document = evicted;
        }
        sum = mix(sum, print_and_drop(document));
    }
    return sum;
}
