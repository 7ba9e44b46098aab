/* One cycle, as a series of short steps. Collector's lock held, inside world_enter.
 *
 * A stop marks from the roots and the written pages. If that finishes in time, the cycle sweeps.
 * If not, the program resumes and later steps mark in slices, with the pages protected, until
 * another stop can finish. So marking always ends in a stop that has seen every root and every
 * write. */
#pragma once

#include "gc/collect/client.h"
#include "gc/collect/mark/mark.h"

struct cycle_plan {
    const char *cause;
    struct cycle_facts facts;
    bool track; /* protect quiet old pages afterwards, for later minor cycles */
    bool may_slice;
    bool eden_is_small; /* so slices leave it unprotected, and the last stop scans it again */
    bool desperate;     /* see quarantine_outlook */
    unsigned tenure_age;
    size_t budget_bytes, expected_bytes;
};

struct cycle_result {
    const char *skipped; /* why nothing was reclaimed, or NULL */
    const char *kept;    /* why no malloc block was reclaimed, or NULL */
    bool sliced;
    size_t before_bytes, after_bytes, dead_bytes, reclaimed_bytes, root_bytes;
    struct mark_totals marked;
    uint64_t longest_pause_ns, total_ns;
    uint64_t fixed_ns; /* what the last stop cost apart from the heap */
};

/* Set once the API has made a block that skips the quarantine. */
GENC_SHARED bool cycle_has_managed_blocks;
GENC_SHARED bool cycle_has_soft_references;

/* How the open cycle will sweep. Final by the time that the clients hear before_sweep. */
const struct sweep_plan *cycle_sweep_plan(void);

void cycle_open(const struct cycle_plan *plan);

/* Does the next step, or all that is left if `slice_ns` is MARK_NO_DEADLINE. Returns the result
 * once the cycle is over, and NULL until then. */
const struct cycle_result *cycle_step(uint64_t slice_ns);
