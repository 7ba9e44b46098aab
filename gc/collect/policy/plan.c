#include "gc/collect/policy/plan.h"

#include "gc/collect/policy/clone.h"
#include "gc/collect/policy/slice.h"

/* A smaller heap is marked in one stop. */
#define SLICE_MIN_BYTES (48 * MIB)

/* Old blocks may die without any being promoted, so a full cycle also comes once minor ones have
 * taken this many times as long as it would. */
enum { MINORS_PER_FULL = 16 };

static bool minors_are_forced(const struct options *settings)
{
    return settings->cycles == CYCLES_MINOR || settings->nursery_bytes;
}

static bool full_is_overdue(const struct history *history)
{
    return history->old_bytes >= NURSERY_BYTES &&
           history->minors_since_full_ns >
               MINORS_PER_FULL * history_full_ns(history, history->old_bytes);
}

bool plan_prefers_minor(const struct history *history, const struct situation *now)
{
    if (now->options->cycles == CYCLES_FULL || now->options->cycles == CYCLES_SLICED ||
        history->last.cloned)
        return false;
    if (!minors_are_forced(now->options) &&
        (!history->leaking || history->full_cycles_owed || full_is_overdue(history)))
        return false;
    /* Boehm's collector soon finalizes any dead block, however small the old space is. */
    if (now->replaces_boehm && !minors_are_forced(now->options) &&
        history->minors_since_full_ns > MINORS_PER_FULL * history->full_ns)
        return false;
    /* Promoted garbage may take half of the room that the nursery had. */
    if (now->replaces_boehm && !minors_are_forced(now->options) &&
        2 * history->last.after_bytes > history->full_after_bytes + history_boehm_bytes(history))
        return false;
    /* The promotion guarantee: the old space must have room for an average promotion. */
    size_t limit_bytes = GENC_MAX(history->old_limit_bytes, NURSERY_BYTES);
    return history->old_bytes + history->mean_promoted_bytes <= limit_bytes &&
           history->mean_promoted_bytes + history->last.dead_bytes < now->headroom_bytes;
}

static bool slicing_pays(const struct history *history, const struct situation *now, bool minor)
{
    size_t live_bytes = history_live_bytes(history, now);
    /* Such programs are promised short pauses, and any part of their eden may turn out live. */
    if (now->replaces_boehm && now->used_bytes >= 2 * SLICE_MIN_BYTES)
        return true;
    if (now->options->cycles == CYCLES_SLICED || live_bytes >= LARGE_HEAP_BYTES)
        return true;
    /* While nothing leaks, cycles are too rare for their cost to matter. */
    bool is_costly = history->leaking && history->slices_are_costly;
    /* A sliced cycle has two stops at least. */
    return !minor && !is_costly && live_bytes >= SLICE_MIN_BYTES &&
           history_full_ns(history, live_bytes) > 2 * SLICE_STOP_MARK_NS;
}

static bool tracking_pays(const struct history *history, const struct options *settings, bool minor)
{
    bool minors_follow = minors_are_forced(settings) ||
                         (history->full_cycles_owed <= 1 && (minor || history->leaking));
    return settings->tracker == TRACKER_ALWAYS ||
           (settings->cycles != CYCLES_FULL && minors_follow && history->old_bytes >= TRACK_BYTES);
}

static unsigned tenure_age(const struct history *history, const struct options *settings,
                           enum plan_kind kind)
{
    /* What was allocated while cycles backed off is far more than a nursery, and long-lived. */
    bool backed_off = history->full_bytes && !history->leaking;
    if (kind == PLAN_ANY && !settings->nursery_bytes && backed_off)
        return 1;
    unsigned age = (unsigned)settings->tenure_age;
    return history->crowded_age ? GENC_MIN(age, history->crowded_age + 1) : age;
}

struct plan plan_decide(const struct history *history, const struct situation *now,
                        enum plan_kind kind)
{
    bool minor = kind == PLAN_MINOR || (kind == PLAN_ANY && plan_prefers_minor(history, now));
    size_t eden_bytes = size_minus(now->used_bytes, history->last.after_bytes);
    double death_rate =
        GENC_MIN((double)history->last.dead_bytes / (double)(history->grown_bytes + 1), 1.0);
    return (struct plan){
        .full = !minor,
        .may_slice = slicing_pays(history, now, minor),
        .may_clone = kind != PLAN_MINOR && clone_pays(history, now),
        .track = tracking_pays(history, now->options, minor),
        .eden_is_small = history->leaking && eden_bytes <= 2 * NURSERY_MAX_BYTES,
        .tenure_age = tenure_age(history, now->options, kind),
        .budget_bytes = GENC_MIN(now->options->quarantine_bytes, now->limit_bytes / 4),
        .live_bytes = history_live_bytes(history, now),
        .marking_ns = history_full_ns(history, history_live_bytes(history, now)),
        .expected_bytes = (size_t)((double)eden_bytes * death_rate),
    };
}

bool plan_keeps_tracker(const struct history *history, bool cycle_tracked)
{
    return cycle_tracked || (history->leaking && (!history->full_cycles_owed ||
                                                  history->live_bytes >= LARGE_HEAP_BYTES));
}
