/* Sweeping: turning white blocks into lost or free ones. It reads and writes only side words.
 * Flagged spans are swept in the stop, because only then is a new block known to be older than the
 * marks. The rest hold no new block, so a full cycle can sweep them while the program runs. */
#pragma once

#include "gc/collect/quarantine.h"

struct sweep_totals {
    size_t dead_bytes; /* found unreachable for the first time */
    size_t reclaimed_bytes;
    size_t tenured_bytes; /* large blocks, which the marker took for young survivors */
};

struct sweep_plan {
    struct quarantine_plan quarantine;
    bool full;
    bool keeps_malloc;    /* no malloc block may be reclaimed */
    bool heap_is_altered; /* the program has protected or remapped some heap pages */
};

/* World stopped, marking complete. */
void sweep_flagged(const struct sweep_plan *plan);

/* Inside world_enter. Sweeps the other spans, and returns true when none is left. */
bool sweep_rest(uint64_t deadline_ns);

const struct sweep_totals *sweep_totals(void);

/* Ends a cycle that cannot finish marking, by calling every block marked. */
void sweep_keep_all(void);
