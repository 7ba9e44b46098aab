/* When the next cycle runs. Cycles follow the heap's growth, not the volume of allocation, and back
 * off while they find nothing. Collector's lock held. */
#pragma once

#include "gc/collect/cycle.h"

/* The heap's size, outside bytes included, at which to run a cycle or ask again. Inside
 * world_enter. */
size_t pace_trigger_bytes(void);

/* The size below which no cycle is due, whatever the limits. Needs no system call. */
size_t pace_first_check_bytes(void);

/* How much free memory a leaking program is about to need again. */
size_t pace_reuse_bytes(void);

/* After history_learn. */
void pace_next(const struct cycle_plan *plan, const struct cycle_result *result);
