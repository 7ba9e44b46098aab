/* Memory over time, while stacks are recorded. A sample is taken whenever the heap's use changes,
 * so nothing happens between two. Those of one interval are merged, and the interval doubles when
 * the list is full. */
#pragma once

#include "gc/observe/record/allocations.h"

/* Starts the clock, and forgets all samples. No other thread runs. */
void timeline_restart(void);

/* The time since then of a reading of sys_now_ns. At least 1, unless the reading is earlier. */
uint64_t timeline_since_start_ns(uint64_t clock_ns);
uint64_t timeline_elapsed_ns(void);

/* Takes a sample, and advances the tick that allocations are recorded with. Any thread, in a
 * section; never waits. */
void timeline_note(struct heap_totals totals);

/* Heap locked. Stores the samples so far and one for now, and returns their count. `lost_bytes` is
 * spread over them in proportion to `lost_by_tick`. */
size_t timeline_list(const uint64_t lost_by_tick[TICKS], uint64_t lost_bytes,
                     struct snapshot_sample samples[SNAPSHOT_SAMPLES_MAX]);
