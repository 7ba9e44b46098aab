/* Gathers what the policy decides by. Collector's lock held, inside world_enter. */
#pragma once

#include "gc/collect/policy/observed.h"
#include "gc/collect/state/cycle_plan.h"

struct situation situation_now(size_t outside_bytes, bool with_resident);

/* All but `resident_bytes` and `released_bytes`. */
struct outcome situation_outcome(const struct cycle_plan *plan, const struct cycle_result *result,
                                 size_t outside_bytes);
