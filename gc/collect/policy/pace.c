#include "gc/collect/policy/pace.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/policy/history.h"
#include "gc/collect/policy/plan.h"
#include "gc/heap/tlab.h"

#define MIN_HEAP_BYTES (32 * MIB)
/* Cycles come this close while the quarantine is about to give up its first blocks. */
#define FOLLOW_UP_BYTES (4 * MIB)
/* The first look at the cgroup, whose limit may be below MIN_HEAP_BYTES. */
#define FIRST_CHECK_BYTES (8 * MIB)

/* A minor cycle sweeps its eden in one stop. So on a large heap, only this much rescanning is
 * answered with a larger nursery; beyond it, full cycles soon take over. */
#define MINOR_SCAN_MAX_BYTES (128 * MIB)

/* How many times as long as its cycles a program should run. */
enum {
    LEAKING_SHARE = 12,
    CACHED_SHARE = 2, /* when the whole heap fits in the cache, if the nursery is small */
    QUIET_SHARE = 100,
};

/* A program that frees, and has shown no leak, is most likely just growing. */
enum { FREEING_PATIENCE = 3 };

static size_t step_bytes; /* growth until the next cycle; 0 before the first */
static bool is_quiet;     /* the last cycle ran, and nothing leaks */

static size_t min_heap_bytes(void)
{
    if (options.min_heap_bytes)
        return options.min_heap_bytes;
    return options.nursery_bytes ? options.nursery_bytes : MIN_HEAP_BYTES;
}

size_t pace_first_check_bytes(void)
{
    size_t bytes = GENC_MIN(min_heap_bytes(), FIRST_CHECK_BYTES);
    return options.max_heap_bytes ? GENC_MIN(bytes, options.max_heap_bytes / 2) : bytes;
}

/* While nothing leaks, a cycle waits until it would be a negligible share of the time, or until the
 * heap has grown several times over. */
static size_t quiet_step_bytes(size_t grown_bytes)
{
    size_t least_bytes = GENC_MAX(MIN_HEAP_BYTES, history.after_bytes / 4);
    size_t most_bytes = step_bytes * (tlab_program_frees() ? FREEING_PATIENCE : 1);
    bool negligible = history_full_ns(heap_used_bytes()) * QUIET_SHARE <
                      (double)(sys_now_ns() - history.ended_ns);
    if (grown_bytes < least_bytes || negligible)
        return least_bytes;
    return GENC_MIN(grown_bytes + NURSERY_BYTES, most_bytes);
}

size_t pace_trigger_bytes(void)
{
    size_t grown_bytes = size_minus(heap_used_bytes(), history.after_bytes);
    size_t growth_bytes = is_quiet ? quiet_step_bytes(grown_bytes) : step_bytes;
    if (options.nursery_bytes)
        growth_bytes = options.nursery_bytes;
    size_t floor_bytes = step_bytes ? options.min_heap_bytes : min_heap_bytes();
    size_t trigger_bytes = GENC_MAX(history.after_bytes + growth_bytes, floor_bytes);

    /* Room is left for the cycle that lost blocks must wait. The lower bound keeps a heap that is
     * really full from collecting all the time. */
    struct memory_limit limit = plan_limit();
    if (limit.limit_bytes == SIZE_MAX)
        return trigger_bytes;
    size_t room_bytes = GENC_MAX((limit.headroom_bytes + grown_bytes) / 3, limit.limit_bytes / 64);
    return GENC_MIN(trigger_bytes, history.after_bytes + room_bytes);
}

size_t pace_reuse_bytes(void)
{
    size_t overshoot_bytes = GENC_MIN(history.grown_bytes, history.live_bytes);
    return history.leaking ? 2 * GENC_MAX(step_bytes, overshoot_bytes) : 0;
}

/* The nursery grows until cycles take a small share of the time, within a bound that allows for its
 * being held twice: once as eden, and once waiting in the quarantine. */
static size_t nursery_bytes(const struct cycle_plan *plan, size_t root_bytes)
{
    const struct quarantine_totals *lost = &history.lost;
    size_t scanned_bytes = history.live_bytes;
    /* The quicker of two minor cycles, so that one that was unusual does not count. */
    uint64_t cycle_ns = GENC_MIN(history.minor_ns[0], history.minor_ns[1]);
    if (plan->facts.full && !plan_prefers_minor(plan->facts.headroom_bytes))
        cycle_ns = history.full_ns;
    else if (scanned_bytes + root_bytes >= LARGE_HEAP_BYTES)
        scanned_bytes =
            GENC_MIN(GENC_MIN(scanned_bytes, 2 * history.rescanned_bytes), MINOR_SCAN_MAX_BYTES);

    bool stays_cached = !lost->waiting_bytes && history.live_bytes < NURSERY_BYTES;
    unsigned share = stays_cached ? CACHED_SHARE : LEAKING_SHARE;
    size_t wanted_bytes = (size_t)(history.bytes_per_ns * (double)cycle_ns * share);
    /* Only what dies and then waits is held twice. */
    bool held_twice = lost->waiting_bytes && history.dead_bytes > history.grown_bytes / 3;
    size_t most_bytes = size_minus(NURSERY_MAX_BYTES, lost->held_bytes) +
                        (scanned_bytes + root_bytes) * (held_twice ? 3 : 6) / 8;
    most_bytes -= GENC_MIN(size_minus(lost->waiting_bytes, most_bytes), most_bytes / 2);
    return GENC_MAX(GENC_MIN(wanted_bytes, most_bytes), NURSERY_BYTES);
}

static bool verdict_is_near(size_t budget_bytes)
{
    const struct quarantine_totals *lost = &history.lost;
    return options.reclaim == RECLAIM_CAUTIOUS && history.productive &&
           (lost->convicted_count ? lost->first_loss_bytes > budget_bytes / 2
                                  : lost->waiting_bytes > budget_bytes * 3 / 4);
}

void pace_next(const struct cycle_plan *plan, const struct cycle_result *result)
{
    size_t scanned_bytes = history.live_bytes + result->root_bytes;
    tlab_forget_habits();
    is_quiet = !result->skipped && !history.leaking;
    if (result->skipped)
        step_bytes = GENC_MAX(NURSERY_BYTES, history.after_bytes / 2);
    else if (is_quiet)
        step_bytes = GENC_MAX(3 * MIN_HEAP_BYTES, scanned_bytes + scanned_bytes / 4);
    else
        step_bytes = nursery_bytes(plan, result->root_bytes);
    if (!result->skipped && !result->kept && verdict_is_near(plan->budget_bytes))
        step_bytes = GENC_MIN(step_bytes, GENC_MAX(FOLLOW_UP_BYTES, history.live_bytes / 16));
}
