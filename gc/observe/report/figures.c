#include "gc/observe/report/figures.h"

#include "base/options.h"
#include "base/text.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/usage.h"
#include "gc/observe/record/profile.h"
#include "gc/observe/record/timeline.h"

static struct counters at_fork;

void figures_after_fork(void)
{
    if (counters.total_ns || counters.skipped_cycles || counters.bad_frees)
        at_fork = counters;
    FOR_EACH_ORIGIN (origin)
        if (origin->reclaimed_count)
            origin->reclaimed_bytes = origin->reclaimed_count = 0;
}

#define OWN(total) (GENC_LOAD(counters.total) - at_fork.total)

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

static void add_reasons(struct snapshot *snapshot, uint64_t lost_bytes)
{
    uint64_t unproven_bytes = GENC_MIN(counters.unproven_bytes, lost_bytes);
    const char *named_by = GENC_LOAD(counters.named_by);
    char reason[128];
    if (*obstacle()) {
        add_kept(snapshot, lost_bytes, "it is lost, but nothing can be reclaimed");
    } else {
        add_kept(snapshot, unproven_bytes,
                 "it is lost, but its call sites have not lost enough to pass GENC_QUARANTINE");
        add_kept(snapshot, lost_bytes - unproven_bytes,
                 "it is lost, and waits its turn in the quarantine");
    }
    text_format(reason, sizeof reason, "it has encoded pointers, mostly: %s",
                named_by ? named_by : "");
    add_kept(snapshot, named_by ? counters.named_bytes : 0, reason);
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
        .promoted_total_bytes = OWN(promoted_bytes),
        .reclaimed_total_bytes = OWN(reclaimed_bytes),
        .minor_cycles = OWN(minor_cycles),
        .full_cycles = OWN(full_cycles),
        .skipped_cycles = OWN(skipped_cycles),
        .pause_total_ns = OWN(total_ns),
        .pause_max_ns = counters.longest_pause_ns,
        .pause_last_ns = counters.last_pause_ns,
        .bad_frees = OWN(bad_frees),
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
    add_reasons(snapshot, record.lost_bytes);
}
