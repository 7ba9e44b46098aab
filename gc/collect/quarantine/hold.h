/* Keeping the blocks that the quarantine spares, and what they point to. Inside world_enter, after
 * the roots are drained. */
#pragma once

#include "gc/collect/mark/mark.h"
#include "gc/collect/quarantine/quarantine.h"

/* May be repeated in a cycle, when more origins are spared. */
void hold_begin(const struct quarantine_plan *plan, bool full);

/* Marks from the spared blocks. Call it until it is done; in between, nothing else may drain. */
enum mark_status hold_trace(uint64_t deadline_ns);
bool hold_is_under_way(void);

/* World stopped, marking complete. Blocks from the API do not wait on their own account, so this
 * makes those wait that a lost malloc block points to. */
enum mark_status hold_shelter(uint32_t expiring);
