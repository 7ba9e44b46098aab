/* An immutable map: each update copies a path of a trie, and recent versions share the rest. */
#include "workload.h"

enum { FANOUT_BITS = 3, FANOUT = 1 << FANOUT_BITS, LEVELS = 6, VERSION_COUNT = 64 };

struct node {
    size_t owner_count; /* counted only by a run that frees */
    uint64_t value;
    struct node *children[FANOUT];
};

static struct node *versions[VERSION_COUNT];

static void release(struct node *node)
{
    if (!workload_frees || !node || --node->owner_count > 0)
        return;
    for (size_t i = 0; i < FANOUT; i++)
        release(node->children[i]);
    free(node);
}

static struct node *updated(const struct node *node, uint64_t key, int levels, uint64_t *sum)
{
    struct node *copy = TAKE(sizeof *copy);
    *copy = node ? *node : (struct node){0};
    copy->owner_count = 1;
    *sum = mix(*sum, copy->value++);
    if (levels == 0)
        return copy;
    size_t index = key % FANOUT;
    for (size_t i = 0; workload_frees && i < FANOUT; i++)
        if (i != index && copy->children[i])
            copy->children[i]->owner_count++;
    copy->children[index] = updated(copy->children[index], key / FANOUT, levels - 1, sum);
    return copy;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    struct node *latest = NULL;
    for (size_t i = scaled(600000); i > 0; i--) {
        latest = updated(latest, random_next(&random), LEVELS, &sum);
        release(versions[i % VERSION_COUNT]);
        versions[i % VERSION_COUNT] = latest;
        tick();
    }
    return sum;
}
