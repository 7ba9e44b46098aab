/* Adds blocks up by site, and turns samples into estimates. Collector's and call tree's locks held.
 * Blocks from the API are no leaks, and those from before a fork are the parent's to report. */
#pragma once

#include "gc/heap/class.h"
#include "gc/observe/ledger.h"
#include "gc/observe/snapshot.h"

enum tally_fate { TALLY_LIVE, TALLY_DIRECT, TALLY_INDIRECT, TALLY_RECLAIMED, TALLY_FATES };

/* All zero but for `snapshot` is empty. */
struct tally {
    struct snapshot *snapshot;
    struct snapshot_amount lost;
    /* Slot bytes, of all blocks and of the sampled ones. */
    uint64_t all_bytes[CLASS_COUNT][TALLY_FATES], sampled_bytes[CLASS_COUNT][TALLY_FATES];
};

/* The block's record; one from the API fills its slot. */
static inline struct ledger_record tally_record(struct block block)
{
    struct ledger_record unknown = {.bytes = GENC_MIN(block.slot_bytes, LEDGER_MAX_BYTES)};
    return word_site(*block.word) >= SITE_MALLOC ? ledger_read(block) : unknown;
}

/* Returns whether the block counts. */
bool tally_block(struct tally *tally, struct block block, enum tally_fate fate);

/* Adds what was allocated and reclaimed. Ends the tally. */
void tally_finish(struct tally *tally);
