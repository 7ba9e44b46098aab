/* Sets of a snapshot's sites, as binary tries on the sites' numbers. Equal sets are one trie, so
 * there are few, however many blocks they are worked out for. */
#pragma once

#include "gc/observe/report/builder.h"

/* A set's number. 0 is the empty set, which is also the result when memory runs out. */
typedef uint32_t site_set;

struct site_trie {
    site_set halves[2]; /* 0 in a set of one */
    uint32_t member;
    uint32_t free_bits; /* how many low bits the members may differ in */
    uint32_t written;   /* its number in the snapshot, plus 1 */
};

/* All zero is ready. */
struct site_sets {
    struct ARRAY(struct site_trie) tries;
    struct hash_map numbers;
};

site_set site_sets_single(struct site_sets *sets, uint32_t site);
site_set site_sets_join(struct site_sets *sets, site_set a, site_set b);

/* Returns its number in the snapshot, or SNAPSHOT_NONE if it is empty. */
uint32_t site_sets_write(struct site_sets *sets, site_set set, struct snapshot *snapshot);

void site_sets_release(struct site_sets *sets);
