/* One cycle, as a series of short steps. Collector's lock held, inside world_enter.
 *
 * A stop marks from the roots and the written pages. If that finishes in time, the cycle sweeps.
 * If not, the program resumes and later steps mark in slices, with the pages protected, until
 * another stop can finish. So marking always ends in a stop that has seen every root and every
 * write.
 *
 * Without a tracker, one stop may instead copy the process. The copy does all the marking, of the
 * heap as it then was, and later steps wait for its verdict and apply it. If anything goes wrong on
 * the way, a stop finishes the cycle. */
#pragma once

#include "gc/collect/state/cycle_plan.h"

/* Set once the API has made a block that skips the quarantine. */
GENC_SHARED bool cycle_has_managed_blocks;
GENC_SHARED bool cycle_has_soft_references;

/* How the open cycle will sweep. Final by the time that the clients hear before_sweep. */
const struct sweep_plan *cycle_sweep_plan(void);

/* The plan stays in place until the cycle is over, and may be changed. */
void cycle_open(struct cycle_plan *plan);

/* Whether there is nothing to do until the copy has marked. */
bool cycle_is_waiting(void);

/* Does the next step, or all that is left if `slice_ns` is MARK_NO_DEADLINE. Returns the result
 * once the cycle is over, and NULL until then. */
const struct cycle_result *cycle_step(uint64_t slice_ns);
