/* What a copy of the process hands back when it has marked: each block's state, and the accounts.
 *
 * Invariant: no block is new when the copy is made. malloc stores a whole word, so afterwards a
 * block that is not new is the one that the copy saw in that slot. */
#pragma once

#include "gc/collect/mark/mark.h"
#include "gc/collect/quarantine/quarantine.h"

struct verdict_summary {
    struct quarantine_plan quarantine; /* which the search may have cancelled */
    struct quarantine_findings findings;
    struct mark_totals marked;
    uint64_t spent_ns;
};

/* World stopped, just before the copy is made. Returns the room that the verdict needs. */
size_t verdict_open(void);

/* In the copy, with marking complete. */
bool verdict_write(void *verdict, const struct verdict_summary *summary);

/* Pages lock held, or world stopped. Blackens the blocks that the copy did, and returns true when
 * none is left. */
bool verdict_apply(const void *verdict, uint64_t deadline_ns);

/* Afterwards. Takes over the accounts. NULL if the program has freed a block that the copy found
 * unreachable: it hides pointers, and may have handed on those that the block held. */
const struct verdict_summary *verdict_accept(const void *verdict);
