/* When lost blocks have waited long enough, and when their names must be searched for. An
 * unreachable malloc block is only lost, and waits with the cohort that was lost with it.
 *
 * Cohorts expire oldest first, and only while lost bytes pass the budget. An older loss cannot be
 * reachable from a newer one, so waiting needs no tracing. At expiry a block is reclaimed if its
 * origin is convicted and this cycle's search has found no name for it. The rest are held: they
 * become roots, and what they reach is charged to their origin.
 *
 * Invariant: after a cycle that searched, each name of a young block lies on a page whose card is
 * set, as a pointer would. So the next search needs only what a minor cycle scans. After a cycle
 * that did not, it needs the whole heap. Collector's lock held. */
#pragma once

#include "gc/collect/names/name.h"
#include "gc/collect/origins/origins.h"

struct quarantine_outlook {
    bool full;
    bool minors_follow;
    size_t budget_bytes;
    size_t expected_bytes; /* a guess at what this cycle will find lost */
    bool desperate;        /* an allocation is failing, so what is convicted waits no longer */
};

struct quarantine_plan {
    unsigned new_cohort;
    uint32_t expiring;    /* a bit for each cohort */
    uint32_t holding;     /* the cohorts whose spared blocks are held: at least those */
    size_t endless_bytes; /* a longer list that goes on growing is convicted; 0 if none may be */
    bool has_spared;      /* some lost or held block may need holding */
    bool searches;
    bool searches_whole;   /* the whole heap */
    bool searches_exactly; /* and each word once, so the cycle may not be sliced */
    bool may_reclaim;      /* malloc blocks */
};

/* What a cycle's search found. */
struct quarantine_findings {
    size_t named_bytes;   /* kept by names, as old blocks */
    size_t passing_bytes; /* likewise, as young or doubted ones, which each search finds anew */
    size_t name_counts[NAME_ENCODINGS];
    size_t doubted_bytes; /* of the passing ones */
    bool needs_exact;     /* of the next search */
};

struct quarantine_totals {
    size_t waiting_bytes, held_bytes;
    size_t keyed_bytes; /* of both, at sites that are spared for their names */
    size_t doubted_bytes;
    size_t named_bytes;       /* kept because they, or what leads to them, have an encoded name */
    const char *named_by;     /* the commonest encoding; NULL if nothing is named */
    size_t unproven_bytes;    /* of those waiting and held, what no conviction covers */
    size_t releasable_bytes;  /* what only a full cycle would now reclaim */
    bool decision_is_pending; /* a prompt next cycle would free memory */
};

void quarantine_begin(const struct quarantine_outlook *outlook, struct quarantine_plan *plan);

/* Once the search has taken the named blocks out of the accounts. Worth repeating as charges grow.
 */
void quarantine_convict(void);

/* The cycle will reclaim no malloc block after all. */
void quarantine_cancel(struct quarantine_plan *plan);

/* After the sweep. `findings` is NULL if the cycle was given up. */
void quarantine_end(const struct quarantine_plan *plan, const struct quarantine_findings *findings);

void quarantine_totals(struct quarantine_totals *out);
