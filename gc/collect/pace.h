/* When the next cycle runs, and of what kind. Cycles follow the heap's growth, not the volume of
 * allocation, and back off while they find nothing. Collector's lock held. */
#pragma once

#include "gc/collect/cycle.h"

enum pace_kind { PACE_ANY, PACE_MINOR, PACE_FULL };

/* The heap's size, outside bytes included, at which a cycle is due. Inside world_enter. */
size_t pace_trigger_bytes(void);

/* The size below which no cycle is due, whatever the limits. Needs no system call. */
size_t pace_first_check_bytes(void);

/* How much free memory a leaking program is about to need again. */
size_t pace_reuse_bytes(void);

/* Inside world_enter. */
void pace_plan(enum pace_kind kind, size_t used_bytes, struct cycle_plan *plan);

/* `released_bytes` is outside memory that went since the last cycle. */
void pace_learn(const struct cycle_plan *plan, const struct cycle_result *result,
                size_t outside_bytes, size_t released_bytes);
