/* Keeping what the quarantine's blocks point to. Inside world_enter, after the roots are drained.
 */
#pragma once

#include "gc/collect/mark/mark.h"
#include "gc/collect/quarantine/quarantine.h"

void hold_begin(const struct quarantine_plan *plan, bool full);

/* Marks from the blocks that the quarantine spares. Call it until it is done; in between, nothing
 * else may drain. */
enum mark_status hold_trace(uint64_t deadline_ns);
bool hold_is_under_way(void);

/* World stopped, marking complete. Blocks from the API do not wait on their own account, so this
 * makes those wait that a lost malloc block points to. */
enum mark_status hold_shelter(uint32_t expiring);
