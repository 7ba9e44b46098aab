/* Memory over time. When the list is full, every other point goes and the interval doubles. */
#pragma once

#include "format/snapshot.h"

#include <stddef.h>

/* Starts the clock, and forgets all points. No other thread runs. */
void timeline_restart(void);
uint64_t timeline_elapsed_ns(void);

/* Adds a point if one is due. Any thread; never waits. */
void timeline_poll(void);

/* Collector's lock held. Adds a point for what a leak check found, and lists them all. */
const struct snapshot_sample *timeline_finish(uint64_t lost_bytes, size_t *count);

/* Collector's lock held. */
struct snapshot_counters timeline_counters(void);
