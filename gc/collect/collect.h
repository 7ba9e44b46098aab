/* The collector as its callers see it. Any thread may call these. */
#pragma once

#include "gc/collect/policy/plan.h"

GENC_SHARED size_t collect_trigger_bytes;

/* The collector's lock is recursive. No step of a cycle runs while another thread holds it. */
void collect_lock(void);
void collect_unlock(void);

/* For a signal handler: fails if any thread, this one included, holds the lock. */
bool collect_try_lock(void);
bool collect_is_locked_here(void);

/* From the allocator's slow paths, with no heap lock held: starts a cycle or does a step of one.
 * `coming_bytes` are about to be allocated. */
void collect_step(size_t coming_bytes);

static inline void collect_poll(size_t coming_bytes)
{
    if (GENC_UNLIKELY(heap_used_bytes() + coming_bytes >= GENC_LOAD(collect_trigger_bytes)))
        collect_step(coming_bytes);
}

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
