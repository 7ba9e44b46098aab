#include "gc/observe/record/timeline.h"

#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "gc/heap/pages.h"

static struct snapshot_sample points[SNAPSHOT_SAMPLES_MAX];
static size_t point_count;
static uint64_t start_ns, due_ns, interval_ns;
static uint64_t checked_lost_bytes, cycles_at_check;

void timeline_restart(void)
{
    point_count = due_ns = checked_lost_bytes = 0;
    interval_ns = NS_PER_MS;
    start_ns = sys_now_ns();
}

uint64_t timeline_elapsed_ns(void)
{
    return sys_now_ns() - start_ns;
}

struct snapshot_counters timeline_counters(void)
{
    uint64_t used_bytes = heap_used_bytes();
    return (struct snapshot_counters){
        .heap_bytes = GENC_MAX(GENC_LOAD(heap.span_bytes), used_bytes) + pages_idle_bytes(),
        .used_bytes = used_bytes,
        .eden_bytes = used_bytes - GENC_MIN(counters.used_bytes, used_bytes),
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
    };
}

static uint64_t cycle_count(void)
{
    return counters.minor_cycles + counters.full_cycles;
}

static void add_point(void)
{
    if (point_count == SNAPSHOT_SAMPLES_MAX) {
        point_count /= 2;
        for (size_t i = 0; i < point_count; i++)
            points[i] = points[2 * i];
        interval_ns = GENC_MAX(interval_ns, timeline_elapsed_ns() / point_count);
    }
    struct snapshot_counters now = timeline_counters();
    uint64_t lost_bytes = cycle_count() == cycles_at_check
                              ? checked_lost_bytes
                              : now.lost_bytes + now.reclaimed_total_bytes;
    points[point_count++] = (struct snapshot_sample){timeline_elapsed_ns(), now.heap_bytes,
                                                     now.used_bytes, lost_bytes, now.used_bytes};
    GENC_STORE(due_ns, sys_now_ns() + interval_ns);
}

void timeline_poll(void)
{
    if (!start_ns || sys_now_ns() < GENC_LOAD(due_ns) || !collect_try_lock())
        return;
    add_point();
    collect_unlock();
}

const struct snapshot_sample *timeline_finish(uint64_t lost_bytes, size_t *count)
{
    checked_lost_bytes = lost_bytes;
    cycles_at_check = cycle_count();
    /* Frequent checks must not crowd out the past. */
    if (point_count > 1 &&
        points[point_count - 1].elapsed_ns - points[point_count - 2].elapsed_ns < interval_ns)
        point_count--;
    add_point();
    *count = point_count;
    return points;
}
