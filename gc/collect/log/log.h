/* GENC_LOG. Lines are written whole, without allocating and without touching errno.
 * The collector's lock is held, and no lock of the heap. */
#pragma once

#include "gc/collect/state/cycle_plan.h"

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* After counters_note_cycle. */
void log_cycle(const struct cycle_plan *plan, const struct cycle_result *result);
