/* Who keeps what. As a breadth-first trace reaches each block, it joins the holder for its site
 * and its root. The first block to join gives the holder its parent. World stopped. */
#pragma once

#include "gc/observe/check/tracer.h"
#include "gc/observe/report/builder.h"

struct holder {
    struct snapshot_holder record; /* `site` is a node until it is written */
    uint32_t written;              /* its number in the snapshot, plus 1 */
    bool is_wanted;
};

struct holder_root {
    struct snapshot_root record;
    const char *name; /* valid until the roots are visited again */
    uint32_t written;
};

/* All zero is empty. */
struct holders {
    struct ARRAY(struct holder) all;
    struct ARRAY(struct holder_root) roots;
    struct hash_map by_root_and_node, root_counts;
};

void holders_release(struct holders *holders);

/* Adds the block of `node` that `edge` is the first to reach, and returns its holder's number plus
 * 1, or 0. `from` is what this returned for the block that holds the pointer. */
uint32_t holders_add(struct holders *holders, const struct tracer_edge *edge, uint32_t node,
                     uint32_t from);

/* Writes each site's largest holders, with their ancestors and roots. */
void holders_write(struct holders *holders, struct snapshot *snapshot);
