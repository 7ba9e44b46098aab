#include "gc/collect/log/counters.h"

#include "base/sys.h"
#include "gc/collect/quarantine/quarantine.h"

struct counters counters;

void counters_note_skip(const char *reason)
{
    counters.skipped_cycles++;
    counters.skip_reason = reason;
    counters.skip_ns = sys_now_ns();
}

void counters_note_cycle(const struct cycle_plan *plan, const struct cycle_result *result)
{
    counters.total_ns += result->total_ns;
    counters.last_pause_ns = result->longest_pause_ns;
    counters.longest_pause_ns = GENC_MAX(counters.longest_pause_ns, result->longest_pause_ns);
    if (result->skipped) {
        counters_note_skip(result->skipped);
        return;
    }
    counters.cycle_ns = sys_now_ns();
    if (plan->facts.full)
        counters.full_cycle_ns = counters.cycle_ns;
    counters.obstacle = result->kept;
    ++*(plan->facts.full ? &counters.full_cycles : &counters.minor_cycles);
    counters.reclaimed_bytes += result->reclaimed_bytes;
    counters.promoted_bytes += result->marked.promoted_bytes;

    struct quarantine_totals lost;
    quarantine_totals(&lost);
    counters.eden_bytes =
        result->before_bytes - GENC_MIN(counters.used_bytes, result->before_bytes);
    counters.used_bytes = result->after_bytes;
    counters.waiting_bytes = lost.waiting_bytes;
    counters.held_bytes = lost.held_bytes;
    counters.unproven_bytes = lost.unproven_bytes;
    counters.named_bytes = lost.named_bytes;
    counters.named_by = lost.named_by;
    counters.survivor_bytes = result->marked.young_bytes;
    size_t not_old_bytes = lost.waiting_bytes + result->marked.young_bytes;
    size_t old_bytes = (plan->facts.full ? result->marked.old_bytes : counters.old_bytes) +
                       result->marked.promoted_bytes;
    counters.old_bytes =
        GENC_MIN(old_bytes, counters.used_bytes - GENC_MIN(not_old_bytes, counters.used_bytes));
}
