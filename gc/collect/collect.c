#include "gc/collect/collect.h"

#include "base/check.h"
#include "base/window.h"
#include "gc/collect/cycle.h"
#include "gc/collect/dirty.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/log/log.h"
#include "gc/collect/policy/clone.h"
#include "gc/collect/policy/pace.h"
#include "gc/collect/policy/slice.h"
#include "gc/collect/quarantine/quarantine.h"
#include "gc/collect/situation.h"
#include "gc/heap/pages.h"
#include "gc/heap/paging.h"
#include "gc/heap/tlab.h"
#include "scan/os/signals.h"
#include "scan/roots/tracker.h"
#include "scan/stop/world.h"

/* Other threads go on allocating while one collects, but only this far. */
#define OVERRUN_BYTES MIB

/* After this many cycles in a row that each freed under 1/50 of the heap for an allocation that had
 * failed, the allocation fails for good. */
enum { THRASH_CYCLES = 5, THRASH_SHARE = 50 };

_Static_assert(SLICE_UNLIMITED == MARK_NO_DEADLINE, "a slice's length is passed on as it is");

/* Written under the lock. Any thread reads the first four fields, to see whether to take it. */
static struct {
    struct pace pace; /* for the next cycle, or the open one's next slice */
    bool is_open, is_paced;
    size_t outside_bytes;

    unsigned pause_count;
    const char *skipped;
    size_t released_bytes; /* of outside memory, since the last cycle */
    struct history history;

    /* The open cycle. */
    struct cycle_plan plan;
    struct situation opening;
    size_t stepped_bytes; /* the heap after its last step */
    size_t grown_bytes;   /* all growth between its steps */
} collector;

static size_t used_bytes(void)
{
    return heap_used_bytes() + GENC_LOAD(collector.outside_bytes);
}

/* A reader that sees parts of two paces at worst takes the lock in vain, or one refill late. */
static void set_pace(struct pace pace)
{
    GENC_ASSERT(collect_is_locked_here());
    GENC_STORE(collector.pace.due_bytes, pace.due_bytes);
    GENC_STORE(collector.pace.counts_from_bytes, pace.counts_from_bytes);
    GENC_STORE(collector.pace.request_due_bytes, pace.request_due_bytes);
    GENC_STORE(collector.pace.due_ns, pace.due_ns);
    GENC_STORE(collector.is_paced, true);
}

static void set_due(size_t due_bytes, uint64_t due_ns)
{
    set_pace((struct pace){due_bytes, 0, due_bytes, due_ns});
}

static bool is_due(size_t coming_bytes)
{
    struct pace pace = {
        GENC_LOAD(collector.pace.due_bytes), GENC_LOAD(collector.pace.counts_from_bytes),
        GENC_LOAD(collector.pace.request_due_bytes), GENC_LOAD(collector.pace.due_ns)};
    /* Every refill gets here, and only slices need the slower clock. */
    clockid_t clock = GENC_LOAD(collector.is_open) ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE;
    return pace_is_outgrown(&pace, used_bytes(), coming_bytes) ||
           (pace.due_ns && pace_is_late(&pace, sys_clock_ns(clock)));
}

static void close_cycle(const struct cycle_result *result)
{
    const struct cycle_plan *plan = &collector.plan;
    struct history *history = &collector.history;
    GENC_STORE(collector.is_open, false);
    collector.skipped = result->skipped;
    client_after_cycle(&plan->facts);
    counters_note_cycle(plan, result);

    struct outcome outcome = situation_outcome(plan, result, collector.outside_bytes);
    outcome.resident_bytes = collector.opening.resident_bytes;
    outcome.released_bytes = collector.released_bytes;
    collector.released_bytes = 0;
    history_learn(history, &options, &outcome);
    paging_note_recycling(history->leaking && outcome.held_bytes < plan->budget_bytes);
    tlab_forget_habits();

    bool keeps_tracker = plan_keeps_tracker(history, plan->track);
    if (!result->skipped && !keeps_tracker)
        tracker_stop();
    log_cycle(plan, result);
    if (plan->facts.headroom_bytes < pages_idle_bytes())
        pages_purge();
    if (plan->facts.whole)
        pages_trim(SIZE_MAX);
    if (!result->skipped && keeps_tracker)
        dirty_unprotect_free(sys_now_ns() + SLICE_NS / 2);
    struct situation now = situation_now(collector.outside_bytes, false);
    set_pace(pace_decide(history, &now));
}

/* A step ends with its phase, so there may be time for more. */
static void advance(uint64_t slice_ns)
{
    uint64_t began_ns = sys_now_ns();
    for (uint64_t left_ns = slice_ns; collector.is_open && left_ns > slice_ns / 2;) {
        const struct cycle_result *result = cycle_step(left_ns);
        if (result)
            close_cycle(result);
        if (slice_ns != MARK_NO_DEADLINE)
            left_ns = slice_ns - GENC_MIN(sys_now_ns() - began_ns, slice_ns);
        if (slice_ns != MARK_NO_DEADLINE && cycle_is_waiting())
            break;
    }
    if (collector.is_open) {
        collector.stepped_bytes = used_bytes();
        size_t step_bytes = cycle_is_waiting() ? CLONE_STEP_BYTES : SLICE_STEP_BYTES;
        set_due(collector.stepped_bytes + step_bytes, sys_now_ns() + SLICE_GAP_NS);
    }
}

struct request {
    const char *cause;
    enum plan_kind kind;
    size_t coming_bytes, refused_bytes;
    bool forced, whole, clear_soft, desperate;
};

static uint64_t step_length_ns(const struct request *request)
{
    struct slice_progress progress = {collector.opening.used_bytes, collector.grown_bytes,
                                      request->coming_bytes,
                                      sys_now_ns() - collector.opening.now_ns};
    return request->whole ? SLICE_UNLIMITED
                          : slice_length_ns(&progress, options.cycles == CYCLES_SLICED);
}

static void open_cycle(const struct request *request, const struct situation *now)
{
    struct plan plan = plan_decide(&collector.history, now, request->kind);
    collector.plan = (struct cycle_plan){
        .cause = request->cause,
        .facts = {.full = plan.full,
                  .whole = request->whole,
                  .clear_soft = request->clear_soft,
                  .refused_bytes = request->refused_bytes,
                  .headroom_bytes = now->headroom_bytes},
        .track = plan.track,
        .may_slice = plan.may_slice,
        .may_clone = plan.may_clone,
        .eden_is_small = plan.eden_is_small,
        .desperate = request->desperate,
        .tenure_age = plan.tenure_age,
        .budget_bytes = plan.budget_bytes,
        .expected_bytes = plan.expected_bytes,
        .live_bytes = plan.live_bytes,
        .marking_ns = plan.marking_ns,
    };
    collector.opening = *now;
    collector.grown_bytes = 0;
    client_before_cycle(&collector.plan.facts);
    cycle_open(&collector.plan);
    GENC_STORE(collector.is_open, true);
}

static void serve(void *argument)
{
    struct request *request = argument;
    if (collector.is_open) {
        if (!cycle_is_waiting())
            collector.grown_bytes += size_minus(used_bytes(), collector.stepped_bytes);
        advance(step_length_ns(request));
        if (!request->whole)
            return;
    }
    struct situation now = situation_now(
        collector.outside_bytes, !request->forced && pace_needs_resident(&collector.history));
    if (!collector.history.rested_ns)
        history_start(&collector.history, now.now_ns);
    if (!request->forced) {
        struct pace pace = pace_decide(&collector.history, &now);
        set_pace(pace);
        if (!pace_is_outgrown(&pace, now.used_bytes, request->coming_bytes)) {
            if (!pace_is_late(&pace, now.now_ns))
                return;
            /* Minor cycles would never show a slow leak of old blocks. */
            request->cause = "time";
            request->kind = PLAN_FULL;
        }
    }
    open_cycle(request, &now);
    advance(step_length_ns(request));
}

/* Returns why nothing was reclaimed, or NULL. */
static const char *run(struct request request)
{
    GENC_ASSERT(collect_is_locked_here());
    if (collector.pause_count) {
        set_due(SIZE_MAX, 0);
        return "collection is paused";
    }
    collect_await_program();
    const char *failure = world_enter(serve, &request);
    if (!failure)
        return collector.skipped;
    counters_note_skip(failure);
    log_line("cause=%s skipped=\"%s\"", request.cause, failure);
    set_pace(pace_postponed(used_bytes(), sys_now_ns()));
    return failure;
}

static const char *lock_and_run(struct request request)
{
    /* A thread that holds the lock is in the middle of changing what a cycle would read. */
    if (collect_is_locked_here())
        return "the collector is busy";
    if (!client_permits_cycle())
        return "collection is paused";
    /* A cycle is long enough for signals to pile up, and their handlers may allocate. */
    signal_mask mask = world_defer_signals();
    collect_lock();
    const char *skipped = request.forced || is_due(request.coming_bytes) ? run(request) : NULL;
    collect_unlock();
    signals_set_mask(mask, NULL);
    return skipped;
}

void collect_poll(size_t coming_bytes)
{
    if (GENC_UNLIKELY(!GENC_LOAD(collector.is_paced)) && collect_try_lock()) {
        if (!collector.is_paced)
            set_pace(pace_first(&collector.history, &options));
        collect_unlock();
    }
    if (GENC_LIKELY(!is_due(coming_bytes)))
        return;
    size_t overrun_bytes = size_minus(used_bytes(), GENC_LOAD(collector.pace.due_bytes));
    if (overrun_bytes > (heap_is_marking() ? 0 : OVERRUN_BYTES) || !collect_is_locked_anywhere())
        lock_and_run((struct request){.cause = "growth", .coming_bytes = coming_bytes});
}

void collect_start_clock(void)
{
    collect_lock();
    history_start(&collector.history, sys_now_ns());
    if (collector.is_open)
        collector.opening.now_ns = collector.history.rested_ns;
    else if (collector.is_paced)
        GENC_STORE(collector.pace.due_ns, pace_first(&collector.history, &options).due_ns);
    collect_unlock();
}

const char *collect_now(enum plan_kind kind, const char *cause)
{
    heap_init();
    return lock_and_run(
        (struct request){.cause = cause, .kind = kind, .forced = true, .whole = true});
}

void collect_force(void)
{
    lock_and_run((struct request){.cause = "interval", .forced = true});
}

/* The first cycle finds blocks lost, and later ones may reclaim them. Soft references and the
 * quarantine's doubts are given up last. */
bool collect_for_allocation(size_t bytes, unsigned attempt)
{
    static unsigned thrash_count;
    size_t limit_bytes = options.max_heap_bytes ? options.max_heap_bytes : WINDOW_BYTES / 2;
    if (collect_is_locked_here() || attempt > 2 || !client_permits_cycle())
        return false;
    if (bytes >= limit_bytes) {
        /* Nothing can help, but no allocation fails while soft references keep anything. */
        if (GENC_LOAD(cycle_has_soft_references))
            lock_and_run((struct request){.cause = "limit",
                                          .kind = PLAN_FULL,
                                          .forced = true,
                                          .whole = true,
                                          .clear_soft = true});
        return false;
    }
    tlab_flush();
    signal_mask mask = world_defer_signals();
    collect_lock();
    bool relieved = attempt > 0 && client_await_relief();
    struct quarantine_totals lost;
    quarantine_totals(&lost);
    size_t before_bytes = heap_used_bytes();
    bool could_help = lost.waiting_bytes + lost.held_bytes >= bytes;
    bool retry = attempt < 2 || could_help || relieved;
    if (retry) {
        run((struct request){.cause = "limit",
                             .kind = PLAN_FULL,
                             .forced = true,
                             .whole = true,
                             .refused_bytes = bytes,
                             .clear_soft = attempt > 0,
                             .desperate = attempt > 0 && could_help});
        arena_trim();
        if (heap_used_bytes() + before_bytes / THRASH_SHARE < before_bytes)
            thrash_count = 0;
        else if (attempt == 0)
            thrash_count++;
    }
    if (thrash_count > THRASH_CYCLES && attempt > 0) {
        thrash_count = 0;
        retry = false;
    }
    collect_unlock();
    signals_set_mask(mask, NULL);
    return retry;
}

void collect_pause(void)
{
    collect_lock();
    collector.pause_count++;
    collect_unlock();
}

bool collect_resume(void)
{
    collect_lock();
    bool paused = collector.pause_count > 0;
    if (paused && --collector.pause_count == 0)
        set_due(0, 0);
    collect_unlock();
    return paused;
}

void collect_add_outside(ptrdiff_t bytes)
{
    collect_lock();
    GENC_ADD(collector.outside_bytes, (size_t)bytes);
    if (bytes < 0)
        collector.released_bytes += (size_t)-bytes;
    collect_unlock();
}

void collect_reconsider(void)
{
    collect_lock();
    set_due(0, 0);
    collect_unlock();
}
