/* Adds blocks up by site, and turns samples into estimates. Collector's and call tree's locks held.
 * Blocks from the API are no leaks, and those from before a fork are the parent's to report. */
#pragma once

#include "gc/heap/class.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/report/builder.h"

enum fate { FATE_LIVE, FATE_DIRECT, FATE_INDIRECT, FATE_RECLAIMED, FATES };

/* Starts with the first two members set, and the rest zero. */
struct sums {
    struct snapshot *snapshot;
    bool is_brief; /* live blocks are only added up, under the site without a stack */
    struct snapshot_amount lost;
    uint32_t last_node, last_site; /* neighbours mostly share their site; the node is plus 1 */
    /* Slot bytes, of all blocks and of the sampled ones. */
    uint64_t all_bytes[CLASS_COUNT][FATES], sampled_bytes[CLASS_COUNT][FATES];
};

/* Whether this process took the block from malloc. */
static inline bool sums_count(struct block block, struct allocation record)
{
    return word_site(*block.word) >= SITE_MALLOC && record.generation == allocations.generation;
}

/* Returns whether the block counts. */
bool sums_add(struct sums *sums, struct block block, enum fate fate);

/* Adds what was allocated and reclaimed. Ends the sums. */
void sums_finish(struct sums *sums);
