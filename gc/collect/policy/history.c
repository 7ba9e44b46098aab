#include "gc/collect/policy/history.h"

#include "base/options.h"
#include "base/sys.h"

#define FIRST_NS_PER_BYTE 0.2
/* Less than this dying says nothing. */
#define NOTICEABLE_BYTES (64 * KIB)

enum {
    PRODUCTIVE_SHARE = 16, /* a cycle is worth it if it finds 1/16 of the growth dead */
    HASTY_CYCLES = 16,
    FORGIVEN_MINORS = 2,
    REST_MAX_CYCLES = 64,
};

struct history history;

double history_full_ns(size_t live_bytes)
{
    bool measured = history.full_bytes >= NURSERY_BYTES;
    return (double)live_bytes *
           (measured ? (double)history.full_ns / (double)history.full_bytes : FIRST_NS_PER_BYTE);
}

static void owe_full_cycles(unsigned count)
{
    history.full_cycles_owed = GENC_MAX(history.full_cycles_owed, count);
}

static void learn_ages(unsigned tenure_age, const struct mark_totals *marked)
{
    size_t nursery_bytes = options.nursery_bytes ? options.nursery_bytes : NURSERY_BYTES;
    size_t budget_bytes = nursery_bytes / options.survivor_ratio;
    /* Survivors that overflow their budget, and then nearly all last, are not worth ageing. */
    bool all_lasted = history.young_bytes > budget_bytes && tenure_age <= 2 &&
                      marked->promoted_bytes >= history.young_bytes - history.young_bytes / 8;
    if (history.hasty_cycles)
        history.hasty_cycles--;
    else if (all_lasted)
        history.hasty_cycles = HASTY_CYCLES;
    history.young_bytes = marked->young_bytes;
    history.crowded_age = 0;
    for (unsigned age = STATE_AGE_MASK; age > 0; age--)
        if (marked->survivor_bytes[age] >= budget_bytes / 2)
            history.crowded_age = age;
}

static void learn_from_full(const struct cycle_result *result, size_t budget_bytes)
{
    size_t old_dead_bytes = size_minus(history.old_bytes, result->marked.old_bytes);
    size_t live_bytes = result->marked.marked_bytes;
    size_t slack_bytes = old_dead_bytes > live_bytes / 8 ? live_bytes / 3 : live_bytes / 2;
    history.old_limit_bytes = live_bytes + GENC_MAX(slack_bytes, NURSERY_BYTES);
    /* One cycle may fall between two losses. */
    history.leaking =
        history.productive || (history.leaking && history.barren_bytes < live_bytes / 2);
    history.full_ns = result->total_ns;
    history.full_bytes = live_bytes;
    history.minors_since_full_ns = 0;
    history.full_cycles_owed -= history.full_cycles_owed > 0;
    /* Minor cycles save only the marking of old blocks that last, and slices race their writers. */
    if (old_dead_bytes > GENC_MAX(history.old_bytes * 2 / 5, 4 * NOTICEABLE_BYTES)) {
        owe_full_cycles(3);
        history.slices_are_costly = true;
    }
    /* Whether a large first loss goes on may show only in a full cycle, if its blocks die old. */
    if (history.lost.first_loss_bytes > budget_bytes + NURSERY_BYTES)
        owe_full_cycles(1);
    history.old_bytes = result->marked.old_bytes;
}

/* A minor cycle that scans most of the old space, and takes about as long as a full one, has saved
 * nothing. The first few are forgiven: the tracker has not protected those pages yet. */
static void judge_minor(const struct cycle_result *result)
{
    static unsigned costly_count, rest_cycles;
    bool costly = result->marked.scanned_bytes > GENC_MAX(history.old_bytes / 2, TRACK_BYTES) &&
                  result->total_ns > history.full_ns * 3 / 4;
    history.slices_are_costly = costly;
    costly_count = costly ? costly_count + 1 : 0;
    if (!costly)
        rest_cycles /= 2;
    if (costly_count > FORGIVEN_MINORS) {
        costly_count = 1;
        rest_cycles = GENC_MIN(4 * rest_cycles + 8, REST_MAX_CYCLES);
        owe_full_cycles(rest_cycles);
    }
}

static void learn_from_minor(const struct cycle_result *result)
{
    const struct mark_totals *marked = &result->marked;
    history.mean_promoted_bytes = (3 * history.mean_promoted_bytes + marked->promoted_bytes) / 4;
    history.leaking |= history.productive;
    history.minors_since_full_ns += result->total_ns;
    history.rescanned_bytes = size_minus(marked->scanned_bytes, marked->marked_bytes);
    history.minor_ns[1] = history.minor_ns[0];
    history.minor_ns[0] = result->total_ns;
    /* A larger nursery spreads the cost of roots and old pages, but lengthens the pause for
     * survivors. */
    if (history.live_bytes >= LARGE_HEAP_BYTES) {
        double share = (double)history.rescanned_bytes / (double)(marked->scanned_bytes + 1);
        history.minor_ns[0] =
            result->fixed_ns +
            (uint64_t)(share * (double)size_minus(result->total_ns, result->fixed_ns));
    }
    judge_minor(result);
}

void history_learn(const struct cycle_plan *plan, const struct cycle_result *result,
                   size_t outside_bytes, size_t released_bytes)
{
    uint64_t now_ns = sys_now_ns();
    history.grown_bytes =
        size_minus(result->before_bytes + outside_bytes + released_bytes, history.after_bytes);
    history.bytes_per_ns =
        (double)history.grown_bytes / (double)(now_ns - history.ended_ns - result->total_ns + 1);
    history.ended_ns = now_ns;
    history.after_bytes = result->after_bytes + outside_bytes;
    if (result->skipped)
        return;

    history.dead_bytes = result->dead_bytes;
    history.productive = result->dead_bytes + released_bytes >
                         GENC_MAX(history.grown_bytes / PRODUCTIVE_SHARE, NOTICEABLE_BYTES);
    history.barren_bytes = history.productive ? 0 : history.barren_bytes + history.grown_bytes;
    quarantine_totals(&history.lost);
    if (plan->facts.full)
        learn_from_full(result, plan->budget_bytes);
    else
        learn_from_minor(result);
    learn_ages(plan->tenure_age, &result->marked);
    history.live_bytes = size_minus(history.after_bytes, history.lost.waiting_bytes);
    history.old_bytes =
        GENC_MIN(history.old_bytes + result->marked.promoted_bytes, history.live_bytes);
    if (result->sliced)
        history.slices_are_costly =
            result->marked.scanned_bytes > result->marked.marked_bytes * 5 / 4;
}
