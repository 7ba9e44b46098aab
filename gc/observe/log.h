/* GENC_LOG. Lines are written whole, without allocating and without touching errno.
 * The collector's lock is held. */
#pragma once

#include "gc/collect/cycle.h"

/* Opens the file, if need be and if no other thread runs. Otherwise each line opens it anew. */
void log_open(void);

/* After GENC_LOG has changed. */
void log_close(void);

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* After counters_note_cycle. */
void log_cycle(const struct cycle_plan *plan, const struct cycle_result *result);
