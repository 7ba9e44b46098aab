/* What the next cycle is: its kind, its tenuring threshold, and whether it is sliced and tracked.
 * Collector's lock held, inside world_enter. */
#pragma once

#include "gc/collect/cycle.h"
#include "scan/os/limit.h"

enum plan_kind { PLAN_ANY, PLAN_MINOR, PLAN_FULL };

void plan_cycle(enum plan_kind kind, size_t used_bytes, struct cycle_plan *plan);

/* Whether a cycle of any kind would now be minor. */
bool plan_prefers_minor(size_t headroom_bytes);

/* After a cycle: whether protected pages will be of use to the next ones. */
bool plan_keeps_tracker(const struct cycle_plan *plan);

/* The tighter of GENC_MAX_HEAP and the cgroup's limit; SIZE_MAX if there is neither. */
struct memory_limit plan_limit(void);
