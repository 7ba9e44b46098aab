/* Adds blocks up by site. Collector's, call tree's and heap's locks held.
 *
 * Every block counts, with a stack or without. One without is shared out among the samples of its
 * origin that met the same fate, or failing those goes to its calling function. Blocks from the API
 * are no leaks, and those from before a fork are the parent's to report. */
#pragma once

#include "gc/observe/record/allocations.h"
#include "gc/observe/report/builder.h"

enum fate { FATE_LIVE, FATE_DIRECT, FATE_INDIRECT, FATE_RECLAIMED, FATE_ENCODED, FATES };

/* How many blocks of one origin met each fate. */
struct origin_counts {
    uint64_t sampled[FATE_ENCODED], unsampled[FATE_ENCODED];
    unsigned origin;
};

/* Starts with the first two members set, and the rest zero. */
struct sums {
    struct snapshot *snapshot;
    bool is_brief;               /* live blocks are only added up, under the site without a stack */
    struct snapshot_amount lost; /* once finished */
    uint64_t lost_by_tick[TICKS];
    uint32_t last_node, last_site; /* neighbours mostly share their site; the node is plus 1 */
    struct ARRAY(struct origin_counts) origins;
    struct hash_map origin_numbers, caller_nodes; /* keys and values are plus 1 */
};

/* The block's stack, or else its calling function. */
uint32_t sums_node(struct sums *sums, struct block block, struct allocation allocation);

/* The number of that node's site in the snapshot. */
uint32_t sums_site(struct sums *sums, struct block block, struct allocation allocation);

/* Does nothing if the block is not the process's own. */
void sums_add(struct sums *sums, struct block block, struct allocation allocation, enum fate fate);

/* Adds what was allocated and reclaimed, and the timeline. Ends the sums. */
void sums_finish(struct sums *sums);
