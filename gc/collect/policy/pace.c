#include "gc/collect/policy/pace.h"

#include "base/sys.h"
#include "gc/collect/policy/plan.h"

#define MIN_HEAP_BYTES (32 * MIB)
/* Cycles come this close while the quarantine is about to give up blocks. */
#define FOLLOW_UP_BYTES (4 * MIB)
/* The first look at the cgroup, whose limit may be below MIN_HEAP_BYTES. */
#define FIRST_CHECK_BYTES (8 * MIB)
/* A heap that has grown at all gets a cycle this often, so that a slow leak shows. */
#define STALE_NS (60 * NS_PER_S)

/* A minor cycle sweeps its eden in one stop. So on a large heap, only this much rescanning is
 * answered with a larger nursery; beyond it, full cycles soon take over. */
#define MINOR_SCAN_MAX_BYTES (128 * MIB)

/* How many times as long as its cycles a leaking program should run. */
enum {
    LEAKING_SHARE = 12,
    CACHED_SHARE = 2, /* when the whole heap fits in the cache, if the nursery is small */
};

/* A program that frees, and has shown no leak, is most likely just growing. */
enum { FREEING_PATIENCE = 3 };

/* Even an untouched block makes tables resident, but less than this share of its size. */
enum { BOOKKEEPING_SHARE = 256 };

static struct pace pace_at(size_t due_bytes, uint64_t due_ns)
{
    return (struct pace){due_bytes, SIZE_MAX, SIZE_MAX, due_ns};
}

static size_t first_cycle_bytes(const struct options *settings)
{
    if (settings->min_heap_bytes)
        return settings->min_heap_bytes;
    return settings->nursery_bytes ? settings->nursery_bytes : MIN_HEAP_BYTES;
}

struct pace pace_first(const struct history *history, const struct options *settings)
{
    size_t bytes = GENC_MIN(first_cycle_bytes(settings), FIRST_CHECK_BYTES);
    if (settings->max_heap_bytes)
        bytes = GENC_MIN(bytes, settings->max_heap_bytes / 2);
    return pace_at(bytes, history->rested_ns ? history->rested_ns + STALE_NS : 0);
}

struct pace pace_postponed(size_t used_bytes, uint64_t now_ns)
{
    return pace_at(used_bytes + used_bytes / 4 + MIB, now_ns + STALE_NS);
}

/* The leak is then all that raises the peak. */
static bool hardly_any_survives(const struct history *history)
{
    return history->last.young_bytes + history->last.promoted_bytes < history->grown_bytes / 16;
}

/* The most that a nursery may be. It is held twice if most of it dies and then waits. Roots count
 * for little, since the program would have them without its leak. */
static size_t nursery_bound_bytes(const struct history *history, size_t scanned_bytes)
{
    const struct outcome *last = &history->last;
    if (hardly_any_survives(history))
        scanned_bytes = size_minus(scanned_bytes, NURSERY_MAX_BYTES);
    bool held_twice = last->waiting_bytes && last->dead_bytes > history->grown_bytes / 3;
    size_t bytes = size_minus(NURSERY_MAX_BYTES, last->held_bytes) +
                   scanned_bytes * (held_twice ? 3 : 6) / 8 + last->root_bytes / 32;
    /* What doubts keep is mostly garbage, and takes up the room. */
    bytes = size_minus(bytes, last->doubted_bytes);
    return bytes - GENC_MIN(size_minus(last->waiting_bytes, bytes), bytes / 2);
}

/* The nursery grows until cycles take a small share of the time. */
static size_t nursery_bytes(const struct history *history, const struct situation *now)
{
    /* Held blocks are garbage, and buy no room for more. */
    size_t scanned_bytes = size_minus(history->live_bytes, history->last.held_bytes);
    uint64_t cycle_ns = history->minor_ns;
    if (history->last.full && !plan_prefers_minor(history, now))
        cycle_ns = history->full_ns;
    else if (scanned_bytes >= LARGE_HEAP_BYTES || hardly_any_survives(history))
        scanned_bytes =
            GENC_MIN(GENC_MIN(2 * history->rescanned_bytes, MINOR_SCAN_MAX_BYTES), scanned_bytes);

    bool stays_cached = !history->last.waiting_bytes && history->live_bytes < NURSERY_BYTES;
    unsigned share = stays_cached ? CACHED_SHARE : LEAKING_SHARE;
    double wanted_bytes = history->bytes_per_ns * (double)cycle_ns * share;
    double most_bytes = (double)nursery_bound_bytes(history, scanned_bytes);
    if (now->replaces_boehm)
        most_bytes = GENC_MIN(most_bytes, (double)size_minus(history_boehm_bytes(history),
                                                             history->last.after_bytes));
    size_t least_bytes = NURSERY_BYTES;
    /* Sites that have lost only once can hold far more than the budget, and the leak is on top. */
    if (history->last.held_bytes / 2 > now->options->quarantine_bytes)
        least_bytes = NURSERY_BYTES / 2;
    /* In place of Boehm's, only a tiny heap would notice the usual least nursery. */
    if (now->replaces_boehm)
        least_bytes = GENC_MIN(least_bytes, BOEHM_NURSERY_BYTES + 2 * history->full_scanned_bytes);
    return GENC_MAX((size_t)GENC_MIN(wanted_bytes, most_bytes), least_bytes);
}

static size_t leaking_step_bytes(const struct history *history, const struct situation *now)
{
    size_t bytes = nursery_bytes(history, now);
    /* The heap goes on growing while a copy marks, so such a cycle starts that much sooner. */
    bytes -= GENC_MIN(history->last.meanwhile_bytes, bytes / 2);
    /* A leak that was found late has left far more waiting than the quarantine will keep. */
    bool is_overdue =
        history->last.waiting_bytes / 3 > GENC_MAX(bytes, now->options->quarantine_bytes);
    if ((history->last.decision_is_pending || is_overdue) && history->productive)
        bytes = GENC_MIN(bytes, GENC_MAX(FOLLOW_UP_BYTES, history->live_bytes / 16));
    return bytes;
}

/* A cycle cannot free what has not been allocated, so a request counts only once the heap has grown
 * by half of the step. A buffer that is freed again then starts no cycle. */
static struct pace step_pace(const struct history *history, size_t step_bytes)
{
    size_t after_bytes = history->last.after_bytes;
    return (struct pace){.due_bytes = after_bytes + step_bytes,
                         .counts_from_bytes = after_bytes + step_bytes / 2,
                         .request_due_bytes = after_bytes + step_bytes};
}

/* While nothing leaks, a cycle comes after a little growth if the program's life so far has paid
 * for the barren ones, and otherwise once the heap has more than doubled. Blocks that were never
 * written cost nothing and hide no costly leak, so only resident memory counts. */
static struct pace clean_pace(const struct history *history, const struct situation *now)
{
    const struct outcome *last = &history->last;
    size_t base_bytes = GENC_MIN(last->after_bytes, last->resident_bytes);
    size_t least_bytes = GENC_MAX(MIN_HEAP_BYTES, base_bytes / 4);
    size_t most_bytes = GENC_MAX(MIN_HEAP_BYTES, base_bytes + base_bytes / 4) *
                        (now->program_frees ? FREEING_PATIENCE : 1);
    if (now->replaces_boehm)
        most_bytes = least_bytes =
            GENC_MAX(BOEHM_NURSERY_BYTES, size_minus(history_boehm_bytes(history), base_bytes));
    size_t grown_bytes = size_minus(now->used_bytes, last->after_bytes);
    size_t paid_bytes = GENC_MIN(grown_bytes, size_minus(now->resident_bytes, base_bytes));
    paid_bytes = size_minus(paid_bytes, (grown_bytes - paid_bytes) / BOOKKEEPING_SHARE);

    bool must_repay = paid_bytes >= least_bytes && now->now_ns < history->repaid_ns;
    size_t step_bytes = must_repay ? most_bytes : least_bytes;
    if (paid_bytes >= step_bytes)
        return pace_at(0, 0);
    /* Untouched growth is looked at ever more rarely. A program's habits can change, so patience
     * is reviewed on the way. */
    size_t left_bytes =
        GENC_MAX(GENC_MIN(step_bytes - paid_bytes, least_bytes), (grown_bytes - paid_bytes) / 16);
    return pace_at(last->after_bytes + grown_bytes + left_bytes,
                   must_repay ? history->repaid_ns : 0);
}

static struct pace growth_pace(const struct history *history, const struct situation *now)
{
    if (!history->last.ended_ns) {
        size_t bytes = first_cycle_bytes(now->options);
        return pace_at(now->replaces_boehm ? GENC_MIN(bytes, FIRST_CHECK_BYTES) : bytes, 0);
    }
    if (now->options->nursery_bytes)
        return step_pace(history, now->options->nursery_bytes);
    if (history->last.skipped)
        return step_pace(history, GENC_MAX(NURSERY_BYTES, history->last.after_bytes / 2));
    return history->leaking ? step_pace(history, leaking_step_bytes(history, now))
                            : clean_pace(history, now);
}

static uint64_t stale_due_ns(const struct history *history, const struct situation *now)
{
    size_t touched_bytes = GENC_MIN(now->used_bytes, now->resident_bytes);
    uint64_t cycle_ns = GENC_MAX(history_full_ns(history, touched_bytes), history->last.total_ns);
    uint64_t due_ns = history->rested_ns + GENC_MAX(STALE_NS, NEGLIGIBLE_SHARE * cycle_ns);
    bool has_grown = now->used_bytes > history->least_bytes;
    return now->now_ns < due_ns || has_grown ? due_ns : now->now_ns + STALE_NS;
}

/* Room is left for the cycle that lost blocks must wait. The least step keeps a heap that is really
 * full from collecting all the time. */
static void respect_limit(struct pace *pace, size_t after_bytes, const struct situation *now)
{
    size_t least_bytes = now->limit_bytes / 64;
    size_t room_bytes = now->headroom_bytes + size_minus(now->used_bytes, after_bytes);
    size_t due_bytes = after_bytes + GENC_MAX(room_bytes / 3, least_bytes);
    pace->due_bytes = GENC_MIN(pace->due_bytes, due_bytes);
    if (due_bytes < pace->request_due_bytes) {
        pace->counts_from_bytes = GENC_MIN(pace->counts_from_bytes, after_bytes + least_bytes);
        pace->request_due_bytes = due_bytes;
    }
}

struct pace pace_decide(struct history *history, const struct situation *now)
{
    struct pace pace = growth_pace(history, now);
    uint64_t stale_ns = stale_due_ns(history, now);
    pace.due_ns = pace.due_ns ? GENC_MIN(pace.due_ns, stale_ns) : stale_ns;
    history->least_bytes = GENC_MIN(history->least_bytes, now->used_bytes);

    size_t floor_bytes = now->options->min_heap_bytes;
    pace.due_bytes = GENC_MAX(pace.due_bytes, floor_bytes);
    pace.request_due_bytes = GENC_MAX(pace.request_due_bytes, floor_bytes);
    if (now->used_bytes < floor_bytes)
        pace.due_ns = 0;
    if (now->limit_bytes != SIZE_MAX)
        respect_limit(&pace, history->last.after_bytes, now);
    return pace;
}
