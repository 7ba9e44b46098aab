#include "gc/collect/policy/history.h"

/* Until a cycle has marked enough to be timed. */
#define FIRST_NS_PER_BYTE 0.2
/* Less than this dying says nothing. */
#define NOTICEABLE_BYTES (64 * KIB)

enum {
    PRODUCTIVE_SHARE = 16, /* a cycle is worth it if it finds 1/16 of the growth dead */
    FORGIVEN_MINORS = 2,
    REST_MAX_CYCLES = 64,
};

void history_start(struct history *history, uint64_t now_ns)
{
    history->rested_ns = history->repaid_ns = now_ns;
}

uint64_t history_full_ns(const struct history *history, size_t live_bytes)
{
    bool measured = history->full_bytes >= NURSERY_BYTES;
    double ns_per_byte =
        measured ? (double)history->full_ns / (double)history->full_bytes : FIRST_NS_PER_BYTE;
    return (uint64_t)((double)live_bytes * ns_per_byte);
}

static void owe_full_cycles(struct history *history, unsigned count)
{
    history->full_cycles_owed = GENC_MAX(history->full_cycles_owed, count);
}

static void learn_ages(struct history *history, const struct options *settings,
                       const struct outcome *cycle)
{
    size_t nursery_bytes = settings->nursery_bytes ? settings->nursery_bytes : NURSERY_BYTES;
    size_t budget_bytes = nursery_bytes / settings->survivor_ratio;
    history->crowded_age = 0;
    for (unsigned age = POLICY_AGES - 1; age > 0; age--)
        if (cycle->survivor_bytes[age] >= budget_bytes / 2)
            history->crowded_age = age;
}

static void learn_from_full(struct history *history, const struct outcome *cycle)
{
    size_t old_dead_bytes = size_minus(history->old_bytes, cycle->old_bytes);
    size_t live_bytes = cycle->marked_bytes;
    history->old_limit_bytes = live_bytes + GENC_MAX(live_bytes / 2, NURSERY_BYTES);
    /* Such a cycle promotes all that it finds, and one old item of a dead queue would keep the rest
     * from minor ones. */
    bool ends_clean_phase = history->full_bytes && !history->leaking && history->productive;
    /* One cycle may fall between two losses. */
    history->leaking =
        history->productive || (history->leaking && history->barren_bytes < live_bytes / 2);
    history->full_ns = cycle->total_ns;
    history->full_bytes = live_bytes;
    /* What was allocated during slices must not raise the next bound, or the two would compound. */
    size_t stayed_bytes = GENC_MAX(live_bytes, size_minus(cycle->before_bytes, cycle->dead_bytes));
    history->full_after_bytes = GENC_MIN(cycle->after_bytes, stayed_bytes);
    history->full_scanned_bytes = GENC_MIN(cycle->scanned_bytes, history->full_after_bytes);
    history->minors_since_full_ns = 0;
    history->full_cycles_owed -= history->full_cycles_owed > 0;
    owe_full_cycles(history, ends_clean_phase);
    /* Minor cycles save only the marking of old blocks that last, and slices race their writers. */
    if (old_dead_bytes > GENC_MAX(history->old_bytes * 2 / 5, 4 * NOTICEABLE_BYTES)) {
        owe_full_cycles(history, 3);
        history->slices_are_costly = true;
    }
    history->old_bytes = cycle->old_bytes;
}

/* A minor cycle that scans most of the old space, and takes about as long as a full one, has saved
 * nothing. The first few are forgiven: the tracker has not protected those pages yet. */
static void judge_minor(struct history *history, const struct outcome *cycle)
{
    bool costly = cycle->scanned_bytes > GENC_MAX(history->old_bytes / 2, TRACK_BYTES) &&
                  cycle->total_ns > history->full_ns * 3 / 4;
    history->slices_are_costly = costly;
    history->costly_minors = costly ? history->costly_minors + 1 : 0;
    if (!costly)
        history->rest_cycles /= 2;
    if (history->costly_minors > FORGIVEN_MINORS) {
        history->costly_minors = 1;
        history->rest_cycles = GENC_MIN(4 * history->rest_cycles + 8, (unsigned)REST_MAX_CYCLES);
        owe_full_cycles(history, history->rest_cycles);
    }
}

static void learn_from_minor(struct history *history, const struct outcome *cycle)
{
    history->mean_promoted_bytes = (3 * history->mean_promoted_bytes + cycle->promoted_bytes) / 4;
    history->leaking |= history->productive;
    history->minors_since_full_ns += cycle->total_ns;
    history->rescanned_bytes = size_minus(cycle->scanned_bytes, cycle->marked_bytes);
    history->minor_ns = cycle->total_ns;
    judge_minor(history, cycle);
}

/* A wasted copy adds its time to the stop that follows, and its cause tends to last. */
static void learn_from_clone(struct history *history, const struct outcome *cycle)
{
    history->uncloned_cycles_owed -= history->uncloned_cycles_owed > 0;
    if (cycle->cloned)
        history->wasted_clones = 0;
    if (!cycle->wasted_clone)
        return;
    history->uncloned_cycles_owed = (1U << history->wasted_clones) - 1;
    history->wasted_clones += history->uncloned_cycles_owed < REST_MAX_CYCLES - 1;
}

void history_learn(struct history *history, const struct options *settings,
                   const struct outcome *cycle)
{
    uint64_t ran_ns = size_minus(cycle->ended_ns - cycle->total_ns, history->rested_ns);
    history->grown_bytes =
        size_minus(cycle->before_bytes + cycle->released_bytes, history->last.after_bytes);
    history->bytes_per_ns = (double)history->grown_bytes / (double)(ran_ns + 1);
    history->rested_ns = cycle->ended_ns;
    history->least_bytes = cycle->after_bytes;
    learn_from_clone(history, cycle);
    if (!cycle->skipped) {
        history->productive = cycle->dead_bytes + cycle->released_bytes >
                              GENC_MAX(history->grown_bytes / PRODUCTIVE_SHARE, NOTICEABLE_BYTES);
        history->barren_bytes =
            history->productive ? 0 : history->barren_bytes + history->grown_bytes;
        if (cycle->full)
            learn_from_full(history, cycle);
        else
            learn_from_minor(history, cycle);
        learn_ages(history, settings, cycle);
        history->live_bytes = size_minus(cycle->after_bytes, cycle->waiting_bytes);
        owe_full_cycles(history, cycle->releasable_bytes >
                                     GENC_MAX(NURSERY_BYTES / 2, history->live_bytes / 16));
        history->old_bytes =
            GENC_MIN(history->old_bytes + cycle->promoted_bytes, history->live_bytes);
    }
    if (!history->leaking)
        history->repaid_ns += NEGLIGIBLE_SHARE * cycle->total_ns;
    history->last = *cycle;
}
