/* What the next cycle is: its kind, its tenuring threshold, and whether it is sliced or tracked. */
#pragma once

#include "gc/collect/policy/history.h"

enum plan_kind { PLAN_ANY, PLAN_MINOR, PLAN_FULL };

struct plan {
    bool full, may_slice;
    bool may_clone;     /* if there is no tracker */
    bool track;         /* protect quiet old pages afterwards, for later minor cycles */
    bool eden_is_small; /* so slices leave it unprotected, and the last stop scans it again */
    unsigned tenure_age;
    size_t budget_bytes;   /* for the quarantine */
    size_t expected_bytes; /* a guess at what the cycle will find lost */
    size_t live_bytes;     /* and live */
    uint64_t marking_ns;   /* and at how long a full cycle takes */
};

struct plan plan_decide(const struct history *history, const struct situation *now,
                        enum plan_kind kind);

/* Whether a cycle of any kind would now be minor. */
bool plan_prefers_minor(const struct history *history, const struct situation *now);

/* After a cycle: whether protected pages will be of use to the next ones. */
bool plan_keeps_tracker(const struct history *history, bool cycle_tracked);
