/* What a cycle is told, and what it reports. */
#pragma once

#include "gc/collect/mark/mark.h"
#include "gc/collect/state/client.h"

struct cycle_plan {
    const char *cause;
    struct cycle_facts facts;
    bool track; /* protect quiet old pages afterwards, for later minor cycles */
    bool may_slice;
    bool may_clone;     /* if there is no tracker; the cycle then becomes a full one */
    bool eden_is_small; /* so slices leave it unprotected, and the last stop scans it again */
    bool desperate;     /* see quarantine_outlook */
    unsigned tenure_age;
    size_t budget_bytes, expected_bytes, live_bytes;
    uint64_t marking_ns;
};

struct cycle_result {
    const char *skipped; /* why nothing was reclaimed, or NULL */
    const char *kept;    /* why no malloc block was reclaimed, or NULL */
    bool sliced;
    bool cloned;          /* a copy of the process did the marking */
    bool wasted_clone;    /* one was made, or the roots saved, in vain */
    const char *uncloned; /* why the plan's copy did not, or NULL */
    size_t before_bytes, after_bytes, dead_bytes, reclaimed_bytes, root_bytes;
    struct mark_totals marked;
    uint64_t longest_pause_ns, total_ns;
    uint64_t clone_ns;  /* what the copy took */
    uint64_t waited_ns; /* of the total, what went on waiting for it */
    uint64_t search_ns; /* of the total, what went on names and on marking from them */
    uint64_t fixed_ns;  /* what the last stop cost apart from the heap */
};
