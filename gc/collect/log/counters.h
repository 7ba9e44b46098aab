/* Running totals, written under the collector's lock as each cycle ends. */
#pragma once

#include "gc/collect/state/cycle_plan.h"

struct counters {
    uint64_t minor_cycles, full_cycles, skipped_cycles;
    uint64_t total_ns, last_pause_ns, longest_pause_ns;
    uint64_t reclaimed_bytes, promoted_bytes;
    /* As the last cycle left them. `eden_bytes` is what it started with. */
    uint64_t used_bytes, eden_bytes, survivor_bytes, old_bytes, waiting_bytes, held_bytes;
    uint64_t unproven_bytes, named_bytes; /* as in struct quarantine_totals */
    const char *named_by;
    /* When the last cycle, the last full one and the last skipped one ended, by sys_now_ns. */
    uint64_t cycle_ns, full_cycle_ns, skip_ns;
    const char *skip_reason;
    const char *obstacle; /* why the last cycle could reclaim no malloc block, or NULL */
    uint64_t bad_frees;   /* added to atomically, by any thread */
};

GENC_SHARED struct counters counters;

void counters_note_skip(const char *reason);
void counters_note_cycle(const struct cycle_plan *plan, const struct cycle_result *result);
