#include "gc/observe/check/site_sets.h"

#include <string.h>

static site_set intern(struct site_sets *sets, uint64_t key, struct site_trie trie)
{
    site_set set = (site_set)hash_map_get(&sets->numbers, key);
    if (!set && ARRAY_PUSH(&sets->tries, trie)) {
        set = (site_set)sets->tries.count;
        hash_map_put(&sets->numbers, key, set);
    }
    return set;
}

site_set site_sets_single(struct site_sets *sets, uint32_t site)
{
    return intern(sets, hash_map_pair(0, site), (struct site_trie){.member = site});
}

/* The members of one differ from those of the other in a bit above those that either has free. */
static site_set pair(struct site_sets *sets, site_set a, site_set b)
{
    if (!a || !b)
        return 0;
    uint32_t first = sets->tries.items[a - 1].member, second = sets->tries.items[b - 1].member;
    struct site_trie trie = {.halves = {first < second ? a : b, first < second ? b : a},
                             .member = first,
                             .free_bits = 32 - (uint32_t)__builtin_clz(first ^ second)};
    return intern(sets, hash_map_pair(trie.halves[0], trie.halves[1]), trie);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a number has bits */
site_set site_sets_join(struct site_sets *sets, site_set a, site_set b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    struct site_trie wide = sets->tries.items[a - 1], narrow = sets->tries.items[b - 1];
    if (wide.free_bits < narrow.free_bits)
        return site_sets_join(sets, b, a);
    if ((wide.member ^ narrow.member) >> wide.free_bits)
        return pair(sets, a, b);
    if (!wide.free_bits)
        return a;
    site_set added[2] = {0};
    if (wide.free_bits == narrow.free_bits)
        memcpy(added, narrow.halves, sizeof added);
    else
        added[narrow.member >> (wide.free_bits - 1) & 1] = b;
    site_set low = site_sets_join(sets, wide.halves[0], added[0]);
    site_set high = site_sets_join(sets, wide.halves[1], added[1]);
    return low == wide.halves[0] && high == wide.halves[1] ? a : pair(sets, low, high);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
uint32_t site_sets_write(struct site_sets *sets, site_set set, struct snapshot *snapshot)
{
    if (!set)
        return SNAPSHOT_NONE;
    struct site_trie *trie = &sets->tries.items[set - 1];
    if (!trie->written) {
        struct snapshot_site_set record = {.site = trie->free_bits ? SNAPSHOT_NONE : trie->member};
        for (size_t i = 0; i < GENC_COUNT(trie->halves); i++)
            record.subsets[i] = site_sets_write(sets, trie->halves[i], snapshot);
        trie->written = SNAPSHOT_ADD(snapshot, SNAPSHOT_SITE_SETS, record) + 1;
    }
    return trie->written - 1;
}

void site_sets_release(struct site_sets *sets)
{
    ARRAY_RELEASE(&sets->tries);
    hash_map_release(&sets->numbers);
}
