/* Who keeps what. As a breadth-first trace reaches each block, it joins the holder for its site
 * and its root. The first block to join gives the holder its parent. World stopped. */
#pragma once

#include "gc/collect/trace.h"
#include "gc/observe/ledger.h"
#include "gc/observe/snapshot.h"

struct holders {
    struct list all, roots;
    struct map by_root_and_node, root_counts;
    uint32_t *by_slot; /* a holder's number plus 1 */
    size_t by_slot_bytes;
};

void holders_open(struct holders *holders);
void holders_close(struct holders *holders);

/* `record` is that of the block which the edge reaches first. */
void holders_add(struct holders *holders, const struct trace_edge *edge,
                 struct ledger_record record);

/* Writes each site's largest holders, with their ancestors and roots. */
void holders_write(struct holders *holders, struct snapshot *snapshot);
