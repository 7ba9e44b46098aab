#include "gc/collect/pace.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/quarantine.h"
#include "gc/heap/pages.h"
#include "gc/heap/tlab.h"
#include "scan/limit.h"
#include "scan/tracker.h"

#define MIN_HEAP_BYTES (32 * MIB)
#define NURSERY_BYTES (12 * MIB)
#define NURSERY_MAX_BYTES (26 * MIB) /* and more for a large heap */
/* A smaller heap is marked in one short stop. A larger one is sliced even where that is costly. */
#define SLICE_MIN_BYTES (48 * MIB)
#define SLICE_MIN_NS (6.0 * NS_PER_MS)
#define FIRST_NS_PER_BYTE 0.2
#define SLICE_ALWAYS_BYTES (256 * MIB)
/* Cycles come this close while the quarantine is about to give up its first blocks. */
#define FOLLOW_UP_BYTES (4 * MIB)
/* The first look at the cgroup, whose limit may be below MIN_HEAP_BYTES. */
#define FIRST_CHECK_BYTES (8 * MIB)
/* Below this, scanning the old space costs less than tracking it. */
#define TRACK_BYTES (2 * MIB)
/* Less than this dying in the old space says nothing about lifetimes. */
#define SHORT_LIVED_BYTES (256 * KIB)

enum {
    PROGRAM_SHARE = 12, /* the program should run this many times as long as cycles do */
    CACHED_PROGRAM_SHARE =
        2,                 /* or this, when nothing waits and a small nursery stays in the cache */
    PRODUCTIVE_SHARE = 16, /* a cycle is worth it if it finds 1/16 of the growth dead */
    PATIENT_SHARE = 100,
    PATIENT_STEPS = 3,
    HASTY_CYCLES = 16,
    MINOR_REST_MAX = 64,
};

static struct {
    bool leaking;      /* a cycle since the last full one, or that one, was productive */
    bool is_quiet;     /* the last cycle ran, and nothing leaks */
    size_t step_bytes; /* growth until the next cycle; 0 before the first */
    size_t after_bytes, old_bytes, old_limit_bytes;
    size_t mean_promoted_bytes, dead_bytes;
    unsigned crowded_age;          /* blocks of this age filled half the survivor budget; or 0 */
    double death_rate;             /* the share of the last growth that was found dead */
    size_t live_bytes, full_bytes; /* now, and as the last full cycle found */
    unsigned hasty_cycles;         /* to come, that promote every survivor at once */
    size_t barren_bytes;           /* growth since a cycle was last productive */
    size_t grown_bytes, young_bytes, rescanned_bytes;
    bool slices_are_costly;
    uint64_t full_ns, minor_ns[2]; /* what the last cycles took */
    uint64_t ended_ns;
    unsigned minor_rest, minor_rest_left; /* full cycles to run because minors saved nothing */
} pace;

static size_t min_heap_bytes(void)
{
    if (options.min_heap_bytes)
        return options.min_heap_bytes;
    return options.nursery_bytes ? options.nursery_bytes : MIN_HEAP_BYTES;
}

/* The tighter of GENC_MAX_HEAP and the cgroup. */
static struct memory_limit tightest_limit(void)
{
    struct memory_limit limit;
    if (!limit_read(&limit))
        limit = (struct memory_limit){SIZE_MAX, SIZE_MAX};
    else
        limit.headroom_bytes += pages_idle_bytes();
    size_t max_bytes = options.max_heap_bytes;
    if (max_bytes) {
        limit.limit_bytes = GENC_MIN(limit.limit_bytes, max_bytes);
        limit.headroom_bytes =
            GENC_MIN(limit.headroom_bytes, max_bytes - GENC_MIN(heap_used_bytes(), max_bytes));
    }
    return limit;
}

size_t pace_first_check_bytes(void)
{
    size_t bytes = GENC_MIN(min_heap_bytes(), FIRST_CHECK_BYTES);
    return options.max_heap_bytes ? GENC_MIN(bytes, options.max_heap_bytes / 2) : bytes;
}

/* An estimate. */
static double full_cycle_ns(size_t live_bytes)
{
    bool measured = pace.full_bytes >= NURSERY_BYTES;
    return (double)live_bytes *
           (measured ? (double)pace.full_ns / (double)pace.full_bytes : FIRST_NS_PER_BYTE);
}

/* While nothing leaks, a cycle waits until it would be a negligible share of the time, or until the
 * heap has grown several times over. A program that frees is given longer: it is most likely just
 * growing. Before it is due, the answer is only when to ask again. */
static size_t quiet_step_bytes(void)
{
    size_t used_bytes = heap_used_bytes();
    size_t grown_bytes = used_bytes - GENC_MIN(pace.after_bytes, used_bytes);
    size_t least_bytes = GENC_MAX(MIN_HEAP_BYTES, pace.after_bytes / 4);
    size_t most_bytes = pace.step_bytes * (tlab_program_frees() ? PATIENT_STEPS : 1);
    bool negligible =
        full_cycle_ns(used_bytes) * PATIENT_SHARE < (double)(sys_now_ns() - pace.ended_ns);
    if (grown_bytes < least_bytes || negligible)
        return least_bytes;
    return GENC_MIN(grown_bytes + NURSERY_BYTES, most_bytes);
}

size_t pace_trigger_bytes(void)
{
    size_t step_bytes = pace.is_quiet ? quiet_step_bytes() : pace.step_bytes;
    if (options.nursery_bytes)
        step_bytes = options.nursery_bytes;
    size_t floor_bytes = pace.step_bytes ? options.min_heap_bytes : min_heap_bytes();
    size_t trigger_bytes = GENC_MAX(pace.after_bytes + step_bytes, floor_bytes);

    /* Half of the room is left for the cycle that lost blocks must wait. The lower bound keeps a
     * heap that is really full from collecting all the time. */
    struct memory_limit limit = tightest_limit();
    if (limit.limit_bytes == SIZE_MAX)
        return trigger_bytes;
    size_t room_bytes =
        limit.headroom_bytes + heap_used_bytes() - GENC_MIN(pace.after_bytes, heap_used_bytes());
    return GENC_MIN(trigger_bytes,
                    pace.after_bytes + GENC_MAX(room_bytes / 3, limit.limit_bytes / 64));
}

static bool minors_are_forced(void)
{
    return options.cycles == CYCLES_MINOR || options.nursery_bytes;
}

size_t pace_reuse_bytes(void)
{
    return pace.leaking ? 2 * GENC_MAX(pace.step_bytes, GENC_MIN(pace.grown_bytes, pace.live_bytes))
                        : 0;
}

static bool minor_is_better(size_t headroom_bytes)
{
    if (options.cycles == CYCLES_FULL || options.cycles == CYCLES_SLICED)
        return false;
    if (!minors_are_forced() && (!pace.leaking || pace.minor_rest_left))
        return false;
    /* The promotion guarantee: the old space must have room for a typical promotion. */
    size_t limit_bytes = GENC_MAX(pace.old_limit_bytes, NURSERY_BYTES);
    return pace.old_bytes + pace.mean_promoted_bytes <= limit_bytes &&
           pace.mean_promoted_bytes + pace.dead_bytes < headroom_bytes;
}

static bool slicing_pays(bool minor, size_t live_bytes)
{
    if (options.cycles == CYCLES_SLICED || live_bytes >= SLICE_ALWAYS_BYTES)
        return true;
    return !minor && !pace.slices_are_costly && live_bytes >= SLICE_MIN_BYTES &&
           full_cycle_ns(live_bytes) >= SLICE_MIN_NS;
}

void pace_plan(enum pace_kind kind, size_t used_bytes, struct cycle_plan *plan)
{
    struct memory_limit limit = tightest_limit();
    bool minor = kind == PACE_MINOR || (kind == PACE_ANY && minor_is_better(limit.headroom_bytes));
    size_t eden_bytes = used_bytes - GENC_MIN(pace.after_bytes, used_bytes);
    plan->facts.full = !minor;
    plan->facts.headroom_bytes = limit.headroom_bytes;
    plan->budget_bytes = GENC_MIN(options.quarantine_bytes, limit.limit_bytes / 4);
    plan->expected_bytes = (size_t)((double)eden_bytes * pace.death_rate);
    plan->may_slice = slicing_pays(minor, pace.leaking ? pace.live_bytes : used_bytes);

    bool minors_follow = options.cycles != CYCLES_FULL && pace.minor_rest_left <= 1 &&
                         (minor || pace.leaking || options.nursery_bytes);
    plan->track =
        options.tracker == TRACKER_ALWAYS || (minors_follow && pace.old_bytes >= TRACK_BYTES);

    plan->tenure_age = (unsigned)options.tenure_age;
    if (pace.crowded_age)
        plan->tenure_age = GENC_MIN(plan->tenure_age, pace.crowded_age + 1);
    /* What was allocated while cycles backed off is far more than a nursery, and long-lived. */
    if (kind == PACE_ANY && !options.nursery_bytes && (pace.is_quiet || pace.hasty_cycles))
        plan->tenure_age = 1;
    plan->eden_is_small = pace.leaking && eden_bytes <= 2 * NURSERY_MAX_BYTES;
}

static void learn_ages(const struct cycle_plan *plan, const struct mark_totals *marked)
{
    size_t nursery_bytes = options.nursery_bytes ? options.nursery_bytes : NURSERY_BYTES;
    size_t survivor_budget_bytes = nursery_bytes / options.survivor_ratio;
    /* Survivors that overflow their budget and then nearly all survive again are not worth ageing.
     */
    bool all_lasted = pace.young_bytes > survivor_budget_bytes && plan->tenure_age <= 2 &&
                      marked->promoted_bytes >= pace.young_bytes - pace.young_bytes / 8;
    pace.hasty_cycles = all_lasted && !pace.hasty_cycles
                            ? HASTY_CYCLES
                            : pace.hasty_cycles - (pace.hasty_cycles > 0);
    pace.young_bytes = marked->young_bytes;
    pace.crowded_age = 0;
    for (unsigned age = STATE_AGE_MASK; age > 0; age--)
        if (marked->survivor_bytes[age] >= survivor_budget_bytes / 2)
            pace.crowded_age = age;
}

static void learn_from_full(const struct cycle_result *result, bool productive)
{
    size_t old_dead_bytes = pace.old_bytes - GENC_MIN(result->marked.old_bytes, pace.old_bytes);
    size_t live_bytes = result->marked.marked_bytes;
    bool old_space_leaks = old_dead_bytes > live_bytes / 8;
    pace.old_limit_bytes =
        live_bytes + GENC_MAX(old_space_leaks ? live_bytes / 3 : live_bytes / 2, NURSERY_BYTES);
    /* One cycle may fall between two losses. */
    pace.leaking = productive || (pace.leaking && pace.barren_bytes < live_bytes / 2);
    pace.full_ns = result->total_ns;
    pace.full_bytes = live_bytes;
    pace.minor_rest_left -= pace.minor_rest_left > 0;
    /* Minor cycles save only the marking of old blocks that last, and slices race their writers. */
    if (old_dead_bytes > GENC_MAX(pace.old_bytes * 2 / 5, SHORT_LIVED_BYTES)) {
        pace.minor_rest_left = GENC_MAX(pace.minor_rest_left, 3);
        pace.slices_are_costly = true;
    }
}

static void learn_from_minor(const struct cycle_result *result, bool productive)
{
    pace.mean_promoted_bytes = (3 * pace.mean_promoted_bytes + result->marked.promoted_bytes) / 4;
    pace.leaking |= productive;
    pace.minor_ns[1] = pace.minor_ns[0];
    /* A larger nursery spreads the cost of roots and old pages, but not that of survivors. */
    const struct mark_totals *marked = &result->marked;
    pace.rescanned_bytes =
        marked->scanned_bytes - GENC_MIN(marked->marked_bytes, marked->scanned_bytes);
    uint64_t tracing_ns = result->total_ns - GENC_MIN(result->fixed_ns, result->total_ns);
    pace.minor_ns[0] = result->total_ns;
    if (pace.live_bytes >= SLICE_ALWAYS_BYTES)
        pace.minor_ns[0] = result->fixed_ns + tracing_ns * (pace.rescanned_bytes >> 10) /
                                                  ((marked->scanned_bytes >> 10) + 1);
    /* A minor cycle that scans most of the old space, and takes about as long as a full one, has
     * saved nothing. The first few are forgiven: the tracker has not protected those pages yet. */
    static unsigned costly_count;
    bool costly = result->marked.scanned_bytes > GENC_MAX(pace.old_bytes / 2, TRACK_BYTES) &&
                  result->total_ns > pace.full_ns * 3 / 4;
    pace.slices_are_costly = costly;
    costly_count = costly ? costly_count + 1 : 0;
    if (!costly)
        pace.minor_rest /= 2;
    if (costly_count >= 3 && !minors_are_forced()) {
        costly_count = 1;
        pace.minor_rest = GENC_MIN(4 * pace.minor_rest + 8, MINOR_REST_MAX);
        pace.minor_rest_left = pace.minor_rest;
    }
}

/* While nothing leaks, the heap may grow several times over between cycles. Otherwise the nursery
 * grows until cycles take a small share of the time, within a bound that allows for its being held
 * twice: once as eden, and once waiting in the quarantine. */
static size_t next_step_bytes(const struct cycle_plan *plan, size_t cost_bytes,
                              const struct quarantine_totals *lost, double bytes_per_ns)
{
    if (!pace.leaking)
        return GENC_MAX(3 * MIN_HEAP_BYTES, cost_bytes + cost_bytes / 4);
    /* The quicker of two minor cycles, so that one that was unusual does not count. */
    uint64_t cycle_ns = GENC_MIN(pace.minor_ns[0], pace.minor_ns[1]);
    if (plan->facts.full && !minor_is_better(plan->facts.headroom_bytes))
        cycle_ns = pace.full_ns;
    else if (cost_bytes >= SLICE_ALWAYS_BYTES)
        cost_bytes = GENC_MIN(cost_bytes, 2 * pace.rescanned_bytes + cost_bytes - pace.live_bytes);
    size_t wanted_bytes = (size_t)(bytes_per_ns * (double)cycle_ns *
                                   (lost->waiting_bytes ? PROGRAM_SHARE : CACHED_PROGRAM_SHARE));
    size_t most_bytes =
        NURSERY_MAX_BYTES + cost_bytes * 3 / 8 - GENC_MIN(lost->held_bytes, NURSERY_MAX_BYTES);
    size_t excess_bytes = lost->waiting_bytes - GENC_MIN(most_bytes, lost->waiting_bytes);
    most_bytes -= GENC_MIN(excess_bytes, most_bytes / 2);
    return GENC_MAX(GENC_MIN(wanted_bytes, most_bytes), NURSERY_BYTES);
}

void pace_learn(const struct cycle_plan *plan, const struct cycle_result *result,
                size_t outside_bytes, size_t released_bytes)
{
    size_t before_bytes = result->before_bytes + outside_bytes + released_bytes;
    size_t used_bytes = result->after_bytes + outside_bytes;
    size_t grown_bytes = before_bytes - GENC_MIN(pace.after_bytes, before_bytes);
    uint64_t now_ns = sys_now_ns();
    double bytes_per_ns =
        (double)grown_bytes / (double)(now_ns - pace.ended_ns - result->total_ns + 1);
    tlab_forget_habits();
    pace.ended_ns = now_ns;
    pace.after_bytes = used_bytes;
    pace.is_quiet = false;
    if (result->skipped) {
        pace.step_bytes = GENC_MAX(NURSERY_BYTES, used_bytes / 2);
        return;
    }
    size_t dead_bytes = result->dead_bytes + released_bytes;
    bool productive = dead_bytes > GENC_MAX(grown_bytes / PRODUCTIVE_SHARE, 64 * KIB);
    pace.grown_bytes = grown_bytes;
    pace.barren_bytes = productive ? 0 : pace.barren_bytes + grown_bytes;
    if (plan->facts.full)
        learn_from_full(result, productive);
    else
        learn_from_minor(result, productive);
    pace.is_quiet = !pace.leaking;
    learn_ages(plan, &result->marked);

    struct quarantine_totals lost;
    quarantine_totals(&lost);
    size_t live_bytes = used_bytes - GENC_MIN(lost.waiting_bytes, used_bytes);
    if (plan->facts.full)
        pace.old_bytes = result->marked.old_bytes;
    pace.old_bytes = GENC_MIN(pace.old_bytes + result->marked.promoted_bytes, live_bytes);
    pace.dead_bytes = result->dead_bytes;
    pace.death_rate = GENC_MIN((double)result->dead_bytes / (double)(grown_bytes + 1), 1.0);
    pace.live_bytes = live_bytes;
    if (result->sliced)
        pace.slices_are_costly = result->marked.scanned_bytes > result->marked.marked_bytes * 5 / 4;
    /* Whether a large first loss goes on may show only in a full cycle, if its blocks die old. */
    if (lost.first_loss_bytes > plan->budget_bytes + NURSERY_BYTES && plan->facts.full)
        pace.minor_rest_left = GENC_MAX(pace.minor_rest_left, 1);
    pace.step_bytes = next_step_bytes(plan, live_bytes + result->root_bytes, &lost, bytes_per_ns);

    bool first_losses = lost.convicted_count ? lost.first_loss_bytes > plan->budget_bytes / 2
                                             : lost.waiting_bytes > plan->budget_bytes * 3 / 4;
    if (first_losses && options.reclaim == RECLAIM_CAUTIOUS && !result->kept && productive)
        pace.step_bytes = GENC_MIN(pace.step_bytes, GENC_MAX(FOLLOW_UP_BYTES, live_bytes / 16));
    if (!plan->track &&
        (!pace.leaking || (pace.minor_rest_left && live_bytes < SLICE_ALWAYS_BYTES)))
        tracker_stop();
}
