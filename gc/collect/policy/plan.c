#include "gc/collect/policy/plan.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/policy/history.h"
#include "gc/heap/pages.h"

/* A smaller heap, or a quicker cycle, is marked in one stop. */
#define SLICE_MIN_BYTES (48 * MIB)
#define SLICE_MIN_NS (6.0 * NS_PER_MS)

/* Old blocks may die without any being promoted, so a full cycle also comes once minor ones have
 * taken this many times as long as it would. */
enum { MINORS_PER_FULL = 16 };

struct memory_limit plan_limit(void)
{
    struct memory_limit limit;
    if (limit_read(&limit))
        limit.headroom_bytes += pages_idle_bytes();
    else
        limit = (struct memory_limit){SIZE_MAX, SIZE_MAX};
    if (options.max_heap_bytes) {
        limit.limit_bytes = GENC_MIN(limit.limit_bytes, options.max_heap_bytes);
        limit.headroom_bytes =
            GENC_MIN(limit.headroom_bytes, size_minus(options.max_heap_bytes, heap_used_bytes()));
    }
    return limit;
}

static bool minors_are_forced(void)
{
    return options.cycles == CYCLES_MINOR || options.nursery_bytes;
}

static bool full_is_overdue(void)
{
    return history.old_bytes >= NURSERY_BYTES &&
           (double)history.minors_since_full_ns >
               MINORS_PER_FULL * history_full_ns(history.old_bytes);
}

bool plan_prefers_minor(size_t headroom_bytes)
{
    if (options.cycles == CYCLES_FULL || options.cycles == CYCLES_SLICED)
        return false;
    if (!minors_are_forced() && (!history.leaking || history.full_cycles_owed || full_is_overdue()))
        return false;
    /* The promotion guarantee: the old space must have room for an average promotion. */
    size_t limit_bytes = GENC_MAX(history.old_limit_bytes, NURSERY_BYTES);
    return history.old_bytes + history.mean_promoted_bytes <= limit_bytes &&
           history.mean_promoted_bytes + history.dead_bytes < headroom_bytes;
}

static bool slicing_pays(bool minor, size_t live_bytes)
{
    if (options.cycles == CYCLES_SLICED || live_bytes >= LARGE_HEAP_BYTES)
        return true;
    /* While nothing leaks, cycles are too rare for their cost to matter. */
    bool is_costly = history.leaking && history.slices_are_costly;
    return !minor && !is_costly && live_bytes >= SLICE_MIN_BYTES &&
           history_full_ns(live_bytes) >= SLICE_MIN_NS;
}

static bool tracking_pays(bool minor)
{
    bool minors_follow =
        minors_are_forced() || (history.full_cycles_owed <= 1 && (minor || history.leaking));
    return options.tracker == TRACKER_ALWAYS ||
           (options.cycles != CYCLES_FULL && minors_follow && history.old_bytes >= TRACK_BYTES);
}

static unsigned tenure_age(enum plan_kind kind)
{
    /* What was allocated while cycles backed off is far more than a nursery, and long-lived. */
    bool backed_off = history.full_bytes && !history.leaking;
    if (kind == PLAN_ANY && !options.nursery_bytes && (backed_off || history.hasty_cycles))
        return 1;
    unsigned age = (unsigned)options.tenure_age;
    return history.crowded_age ? GENC_MIN(age, history.crowded_age + 1) : age;
}

void plan_cycle(enum plan_kind kind, size_t used_bytes, struct cycle_plan *plan)
{
    struct memory_limit limit = plan_limit();
    bool minor =
        kind == PLAN_MINOR || (kind == PLAN_ANY && plan_prefers_minor(limit.headroom_bytes));
    size_t eden_bytes = size_minus(used_bytes, history.after_bytes);
    double death_rate =
        GENC_MIN((double)history.dead_bytes / (double)(history.grown_bytes + 1), 1.0);
    plan->facts.full = !minor;
    plan->facts.headroom_bytes = limit.headroom_bytes;
    plan->budget_bytes = GENC_MIN(options.quarantine_bytes, limit.limit_bytes / 4);
    plan->expected_bytes = (size_t)((double)eden_bytes * death_rate);
    plan->may_slice = slicing_pays(minor, history.leaking ? history.live_bytes : used_bytes);
    plan->track = tracking_pays(minor);
    plan->tenure_age = tenure_age(kind);
    plan->eden_is_small = history.leaking && eden_bytes <= 2 * NURSERY_MAX_BYTES;
}

bool plan_keeps_tracker(const struct cycle_plan *plan)
{
    return plan->track || (history.leaking &&
                           (!history.full_cycles_owed || history.live_bytes >= LARGE_HEAP_BYTES));
}
