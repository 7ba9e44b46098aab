/* Sweeping: turning white blocks into lost or free ones. Only a large block, or one that needs
 * fresh pages or poison, takes more than a change to its side word.
 *
 * Young spans are swept in the stop that completes marking, because only then is a new block known
 * to be older than the marks. The rest hold no such block, and can be swept later. */
#pragma once

#include "gc/collect/quarantine/quarantine.h"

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

/* World stopped, during a full cycle's marking. Turns new blocks from `*unit` on into white young
 * ones, so that their spans need not be swept in the last stop. True at the heap's end. */
bool sweep_prepare(size_t *unit, uint64_t deadline_ns);

/* Marking is complete. */
void sweep_begin(const struct sweep_plan *plan);

/* In the stop that completed it. If that was a copy's, new blocks are newer than the marks. */
void sweep_young(void);

/* Inside world_enter. Sweeps the other spans, and returns true when none is left. */
bool sweep_rest(uint64_t deadline_ns);

const struct sweep_totals *sweep_totals(void);

/* Ends a cycle that cannot finish marking, by calling every block marked. */
void sweep_keep_all(void);
