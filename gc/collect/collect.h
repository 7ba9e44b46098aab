/* The collector as its callers see it. Any thread may call these. */
#pragma once

#include "gc/collect/cycle.h"
#include "gc/collect/policy/plan.h"
#include "gc/collect/state/collector_lock.h"

/* From the allocator's slow paths, with no heap lock held: starts a cycle or does a step of one, if
 * either is due. `coming_bytes` are about to be allocated. */
void collect_poll(size_t coming_bytes);

/* At start-up, once the clock may be read, and in the child of a fork. */
void collect_start_clock(void);

/* Runs a whole new cycle, after finishing an open one. Returns why it was skipped, or NULL. */
const char *collect_now(enum plan_kind kind, const char *cause);

/* Starts a cycle, or does a step of the open one, whatever the heap's size. */
void collect_force(void);

/* An allocation has failed `attempt` times, counting from 0. Returns whether to try it again. */
bool collect_for_allocation(size_t bytes, unsigned attempt);

/* While there have been more pauses than resumes, no cycle runs. Resuming fails if none is due. */
void collect_pause(void);
bool collect_resume(void);

/* Memory that blocks own outside the heap, which counts as the heap's growth does. */
void collect_add_outside(ptrdiff_t bytes);

/* Call after changing an option. */
void collect_reconsider(void);
