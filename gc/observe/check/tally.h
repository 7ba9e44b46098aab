/* Adds blocks up by site, and turns samples into estimates. Collector's and call tree's locks held.
 * Blocks from the API are no leaks, and those from before a fork are the parent's to report. */
#pragma once

#include "gc/heap/class.h"
#include "gc/observe/record/ledger.h"
#include "gc/observe/report/snapshot.h"

enum tally_fate { TALLY_LIVE, TALLY_DIRECT, TALLY_INDIRECT, TALLY_RECLAIMED, TALLY_FATES };

/* Starts with the first two members set, and the rest zero. */
struct tally {
    struct snapshot *snapshot;
    bool is_brief; /* live blocks are only added up, under the site without a stack */
    struct snapshot_amount lost;
    uint32_t last_node, last_site; /* neighbours mostly share their site; the node is plus 1 */
    /* Slot bytes, of all blocks and of the sampled ones. */
    uint64_t all_bytes[CLASS_COUNT][TALLY_FATES], sampled_bytes[CLASS_COUNT][TALLY_FATES];
};

/* Whether this process took the block from malloc. */
static inline bool tally_counts(struct block block, struct ledger_record record)
{
    return word_site(*block.word) >= SITE_MALLOC && record.generation == ledger.generation;
}

/* Returns whether the block counts. */
bool tally_block(struct tally *tally, struct block block, enum tally_fate fate);

/* Adds what was allocated and reclaimed. Ends the tally. */
void tally_finish(struct tally *tally);
