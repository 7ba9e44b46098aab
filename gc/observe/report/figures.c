#include "gc/observe/report/figures.h"

#include "base/options.h"
#include "gc/collect/log/counters.h"
#include "gc/heap/usage.h"
#include "gc/observe/record/profile.h"
#include "gc/observe/record/timeline.h"

static void add_kept(struct snapshot *snapshot, uint64_t bytes, const char *reason)
{
    if (!bytes)
        return;
    struct snapshot_kept kept = {.bytes = bytes, .reason_text = snapshot_text(snapshot, reason)};
    SNAPSHOT_ADD(snapshot, SNAPSHOT_KEPT, kept);
}

static const char *obstacle(void)
{
    if (options.reclaim == RECLAIM_NEVER)
        return "GENC_RECLAIM is never";
    if (counters.skip_ns > counters.cycle_ns)
        return counters.skip_reason;
    return counters.obstacle ? counters.obstacle : "";
}

void figures_add(struct snapshot *snapshot)
{
    uint64_t used_bytes = heap_used_bytes();
    struct heap_usage usage = heap_usage();
    struct snapshot_counters record = {
        .heap_bytes = usage.resident_bytes + usage.table_bytes,
        .used_bytes = used_bytes,
        .eden_bytes = size_minus(used_bytes, counters.used_bytes),
        .survivor_bytes = counters.survivor_bytes,
        .old_bytes = counters.old_bytes,
        .lost_bytes = counters.waiting_bytes + counters.held_bytes,
        .promoted_total_bytes = counters.promoted_bytes,
        .reclaimed_total_bytes = counters.reclaimed_bytes,
        .minor_cycles = counters.minor_cycles,
        .full_cycles = counters.full_cycles,
        .skipped_cycles = counters.skipped_cycles,
        .pause_total_ns = counters.total_ns,
        .pause_max_ns = counters.longest_pause_ns,
        .pause_last_ns = counters.last_pause_ns,
        .bad_frees = GENC_LOAD(counters.bad_frees),
        .cache_bytes = usage.cache_bytes,
        .free_bytes = usage.free_bytes,
        .table_bytes = usage.table_bytes,
        .cycle_ns = timeline_since_start_ns(counters.cycle_ns),
        .lost_ns = timeline_since_start_ns(counters.full_cycle_ns),
        .skip_ns = timeline_since_start_ns(counters.skip_ns),
        .peak_ns = profile_peak_ns() ? GENC_MAX(timeline_since_start_ns(profile_peak_ns()), 1U) : 0,
        .skip_text = snapshot_text(snapshot, counters.skip_reason ? counters.skip_reason : ""),
        .obstacle_text = snapshot_text(snapshot, obstacle()),
    };
    SNAPSHOT_ADD(snapshot, SNAPSHOT_COUNTERS, record);
    add_kept(snapshot, counters.waiting_bytes, "waiting in the quarantine");
    add_kept(snapshot, counters.held_bytes, "too little is lost from its call site to be sure");
}
