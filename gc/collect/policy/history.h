/* What past cycles have shown about the program, for planning and pacing the next ones.
 * Collector's lock held. */
#pragma once

#include "gc/collect/cycle.h"
#include "gc/collect/quarantine/quarantine.h"

/* The usual nursery. It may grow to the second, and beyond where cycles scan a lot. */
#define NURSERY_BYTES (12 * MIB)
#define NURSERY_MAX_BYTES (24 * MIB)
/* On a heap this large, short pauses come before throughput. */
#define LARGE_HEAP_BYTES (256 * MIB)
/* Below this, scanning the old space costs less than tracking it. */
#define TRACK_BYTES (2 * MIB)

struct history {
    /* The last cycle. Sizes count outside memory too. */
    uint64_t ended_ns;
    size_t after_bytes, grown_bytes, dead_bytes, live_bytes;
    double bytes_per_ns; /* how fast the heap grew before it */
    bool productive;     /* it found enough dead to have been worth running */
    struct quarantine_totals lost;

    bool leaking;        /* cycles have been productive lately */
    size_t barren_bytes; /* growth since one last was */

    size_t old_bytes, mean_promoted_bytes;
    size_t old_limit_bytes; /* the old space may grow to this between full cycles */
    size_t young_bytes;
    unsigned crowded_age;  /* blocks of this age filled half the survivor budget; or 0 */
    unsigned hasty_cycles; /* to come, that promote every survivor at once */

    uint64_t full_ns;
    size_t full_bytes;    /* what the last full cycle marked */
    uint64_t minor_ns[2]; /* of the last two minor cycles, what a larger nursery spreads */
    uint64_t minors_since_full_ns;
    size_t rescanned_bytes;    /* of old blocks, by the last minor cycle */
    unsigned full_cycles_owed; /* before minor cycles are tried again */
    bool slices_are_costly;
};

GENC_SHARED struct history history;

/* `released_bytes` is outside memory that went since the last cycle. */
void history_learn(const struct cycle_plan *plan, const struct cycle_result *result,
                   size_t outside_bytes, size_t released_bytes);

/* What a full cycle would take. */
double history_full_ns(size_t live_bytes);
