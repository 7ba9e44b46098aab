#include "gc/collect/cycle.h"

#include "base/check.h"
#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/dirty.h"
#include "gc/collect/marking_copy.h"
#include "gc/collect/policy/slice.h"
#include "gc/collect/quarantine/handed_on.h"
#include "gc/collect/quarantine/hold.h"
#include "gc/collect/quarantine/search.h"
#include "gc/collect/sweep.h"
#include "gc/collect/verdict.h"
#include "gc/collect/verify.h"
#include "gc/heap/arena.h"
#include "gc/heap/manual.h"
#include "gc/heap/pages.h"
#include "scan/roots/tracker.h"
#include "scan/stop/helpers.h"
#include "scan/stop/world.h"

enum phase {
    PHASE_STOP,
    PHASE_PREPARE,
    PHASE_PRECLEAN,
    PHASE_DRAIN,
    PHASE_AWAIT,
    PHASE_APPLY,
    PHASE_SWEEP,
    PHASE_OVER
};

bool cycle_has_managed_blocks, cycle_has_soft_references;

static struct cycle {
    enum phase phase;
    struct cycle_plan *plan;
    struct sweep_plan sweep;
    struct cycle_result result;
    struct quarantine_findings findings;
    bool clones; /* marking is being left to a copy of the process */
    unsigned stop_count, pass_count;
    size_t thread_count;
    size_t prepare_unit, preclean_unit, written_bytes;
} cycle = {.phase = PHASE_OVER};

static const char unreadable[] = "a block could not be read";

const struct sweep_plan *cycle_sweep_plan(void)
{
    return &cycle.sweep;
}

void cycle_open(struct cycle_plan *plan)
{
    GENC_CHECK(cycle.phase == PHASE_OVER);
    cycle = (struct cycle){.phase = PHASE_STOP, .plan = plan};
    cycle.result.before_bytes = heap_used_bytes();
}

static void give_up(const char *reason)
{
    if (heap_is_marking()) {
        sweep_keep_all();
        quarantine_end(&cycle.sweep.quarantine, NULL);
        mark_end();
        heap_set_marking(false);
    }
    cycle.result.after_bytes = heap_used_bytes();
    cycle.result.skipped = reason;
    cycle.phase = PHASE_OVER;
}

static bool begin_marking(void)
{
    struct cycle_plan *plan = cycle.plan;
    struct quarantine_plan *quarantine = &cycle.sweep.quarantine;
    bool full = cycle.sweep.full = plan->facts.full;
    if (options.verify)
        verify_heap();
    if (!mark_begin(!full, options.reclaim != RECLAIM_EAGER && !manual_malloc_is_on()))
        return false;
    quarantine_begin(&(struct quarantine_outlook){full, plan->track, plan->budget_bytes,
                                                  plan->expected_bytes, plan->desperate},
                     quarantine);
    plan->may_slice &= !quarantine->searches_exactly;
    colour_begin(full, plan->tenure_age, quarantine->new_cohort);
    handed_on_begin(full);
    search_begin(quarantine, full);
    hold_begin(quarantine, full);
    cycle.result.before_bytes = heap_used_bytes();
    heap_set_marking(true);
    client_begin_cycle(&plan->facts);
    return true;
}

static void mark_root(const struct root *root, void *unused)
{
    (void)unused;
    mark_root_view(&root->view);
}

static const char *visit_all_roots(root_visitor *visit)
{
    return client_visit_all_roots(visit, NULL, false, &(struct roots_report){0});
}

static void note_roots(const struct roots_report *report)
{
    cycle.result.root_bytes = report->scanned_bytes;
    cycle.result.kept = report->hidden;
    cycle.sweep.keeps_malloc = report->hidden != NULL;
    cycle.sweep.heap_is_altered = report->heap_is_altered;
}

static const char *mark_roots(void)
{
    struct roots_report report = {0};
    handed_on_mark();
    const char *failure = client_visit_all_roots(mark_root, NULL, !cycle.sweep.full, &report);
    note_roots(&report);
    return failure;
}

/* Pointers come first, then names, then the spared blocks, so that each block is kept for the best
 * reason that it has. */
static enum mark_status drain(uint64_t deadline_ns)
{
    if (hold_is_under_way())
        return hold_trace(deadline_ns);
    enum mark_status status = search_is_under_way() ? MARK_DONE : mark_drain(deadline_ns);
    if (status == MARK_DONE)
        status = search_step(deadline_ns);
    return status == MARK_DONE && !search_awaits_roots() ? hold_trace(deadline_ns) : status;
}

static bool conclude_search(void)
{
    if (search_keep_doubted() != MARK_DONE)
        return false;
    for (bool spares_more = true; spares_more;) {
        if (search_conclude(&cycle.sweep.quarantine, cycle.result.sliced, &spares_more) !=
            MARK_DONE)
            return false;
        if (spares_more)
            hold_begin(&cycle.sweep.quarantine, cycle.sweep.full);
        if (hold_trace(MARK_NO_DEADLINE) != MARK_DONE)
            return false;
    }
    return true;
}

static void begin_sweep(void)
{
    handed_on_end();
    client_before_sweep(&cycle.plan->facts);
    mark_end();
    heap_set_marking(false);
    sweep_begin(&cycle.sweep);
    cycle.phase = PHASE_SWEEP;
}

static bool finish_marking(void)
{
    if (!conclude_search())
        return false;
    if (options.verify)
        verify_marks();
    if (mark_drain(MARK_NO_DEADLINE) != MARK_DONE || !client_finish_marking(&cycle.plan->facts))
        return false;
    mark_totals(&cycle.result.marked);
    cycle.result.search_ns = search_spent_ns();
    if (cycle.sweep.keeps_malloc)
        quarantine_cancel(&cycle.sweep.quarantine);
    bool malloc_waits = options.reclaim != RECLAIM_EAGER || cycle.sweep.keeps_malloc;
    mark_search_end();
    if (cycle_has_managed_blocks && malloc_waits && !manual_malloc_is_on() &&
        hold_shelter(cycle.sweep.quarantine.expiring) != MARK_DONE)
        return false;
    cycle.findings = *search_findings();
    return true;
}

static void count_large_as_promoted(struct mark_totals *marked, size_t bytes)
{
    bytes = GENC_MIN(bytes, marked->survivor_bytes[1]);
    marked->survivor_bytes[1] -= bytes;
    marked->young_bytes -= bytes;
    marked->promoted_bytes += bytes;
}

static void sweep_until(uint64_t deadline_ns)
{
    if (!sweep_rest(deadline_ns))
        return;
    quarantine_end(&cycle.sweep.quarantine, &cycle.findings);
    count_large_as_promoted(&cycle.result.marked, sweep_totals()->tenured_bytes);
    cycle.result.after_bytes = heap_used_bytes();
    cycle.result.dead_bytes = sweep_totals()->dead_bytes;
    cycle.result.reclaimed_bytes = sweep_totals()->reclaimed_bytes;
    cycle.phase = PHASE_OVER;
}

static uint64_t stop_deadline(bool to_the_end)
{
    if (to_the_end || !cycle.plan->may_slice)
        return MARK_NO_DEADLINE;
    return sys_now_ns() + slice_stop_mark_ns(cycle.stop_count, cycle.result.fixed_ns,
                                             options.cycles == CYCLES_SLICED);
}

/* The API's blocks would need shelter, which a verdict cannot express. */
static const char *clone_obstacle(const char *other)
{
    return cycle_has_managed_blocks ? "the program uses the API" : other;
}

/* The copy's cards are not handed back, so every page must count as written afterwards. */
static bool chooses_clone(void)
{
    if (!cycle.plan->may_clone || (options.cycles != CYCLES_CLONED && tracker_ready()))
        return false;
    cycle.result.uncloned = clone_obstacle(marking_copy_obstacle(cycle.plan));
    if (!cycle.result.uncloned)
        tracker_stop();
    return !cycle.result.uncloned;
}

static void abandon_clone(const char *reason)
{
    marking_copy_end();
    cycle.result.uncloned = reason;
    cycle.result.wasted_clone = true;
    cycle.clones = false;
    cycle.phase = PHASE_STOP;
}

static bool mark_in_copy(void *verdict)
{
    /* One core is left to the program. */
    unsigned helper_count = helpers_available();
    options.markers = GENC_MAX(helper_count, 1);
    options.verify = false;
    handed_on_mark();
    marking_copy_visit_roots(mark_root);
    search_expect_roots(marking_copy_visit_roots);
    return drain(MARK_NO_DEADLINE) == MARK_DONE && finish_marking() &&
           verdict_write(verdict,
                         &(struct verdict_summary){cycle.sweep.quarantine, cycle.findings,
                                                   cycle.result.marked, marking_copy_spent_ns()});
}

/* World stopped, and nothing marked. False if this stop must do the marking. */
static bool clone_in_stop(uint64_t began_ns)
{
    bool is_resumed = cycle.pass_count++ > 0;
    cycle.result.uncloned = is_resumed ? clone_obstacle(marking_copy_obstacle(cycle.plan)) : NULL;
    if (cycle.result.uncloned)
        return false;
    cycle.prepare_unit = 0;
    if (!sweep_prepare(&cycle.prepare_unit, is_resumed ? MARK_NO_DEADLINE : began_ns + SLICE_NS)) {
        cycle.phase = PHASE_PREPARE;
        return true;
    }
    cycle.result.before_bytes = heap_used_bytes();
    cycle.phase = PHASE_AWAIT;
    struct roots_report report = {0};
    const char *failure = marking_copy_start(cycle.plan, mark_in_copy, &report);
    note_roots(&report);
    if (failure)
        abandon_clone(failure);
    return !failure;
}

static void await_verdict(bool to_the_end)
{
    const char *failure = marking_copy_await(to_the_end);
    if (failure)
        abandon_clone(failure);
    else if (marking_copy_verdict())
        cycle.phase = PHASE_APPLY;
}

static void apply_verdict(uint64_t deadline_ns)
{
    if (!verdict_apply(marking_copy_verdict(), deadline_ns))
        return;
    if (options.verify)
        verify_verdict();
    const char *misfit = clone_obstacle(marking_copy_misfit());
    const struct verdict_summary *summary = misfit ? NULL : verdict_accept(marking_copy_verdict());
    if (!summary) {
        /* Blocks are black now, so the stop must scan them again, as after slices. */
        cycle.stop_count++;
        cycle.result.sliced = true;
        abandon_clone(misfit ? misfit : "the program freed a block that it had hidden");
        return;
    }
    cycle.sweep.quarantine = summary->quarantine;
    if (cycle.sweep.keeps_malloc)
        quarantine_cancel(&cycle.sweep.quarantine);
    cycle.findings = summary->findings;
    cycle.result.marked = summary->marked;
    cycle.result.clone_ns = summary->spent_ns;
    cycle.result.cloned = true;
    marking_copy_end();
    begin_sweep();
}

/* World stopped. Returns why the cycle must be given up, or NULL. */
static const char *mark_in_stop(uint64_t began_ns, bool to_the_end)
{
    bool first = !cycle.stop_count;
    if (!heap_is_marking()) {
        cycle.clones = !to_the_end && chooses_clone();
        cycle.plan->facts.full |= cycle.clones;
        if (!begin_marking())
            return "no memory for marking";
    }
    if (cycle.clones && !to_the_end && clone_in_stop(began_ns))
        return NULL;
    cycle.clones = false;
    if (hold_is_under_way() && hold_trace(MARK_NO_DEADLINE) != MARK_DONE)
        return unreadable;

    bool starts_full = first && cycle.sweep.full;
    if (starts_full)
        dirty_forget_cards();
    /* The roots come first, because they tell the tracker whether pages may be pinned. */
    const char *failure = mark_roots();
    if (failure)
        return failure;
    cycle.result.fixed_ns = sys_now_ns() - began_ns;
    search_expect_roots(visit_all_roots);
    bool tracked = (cycle.plan->track || !first) && tracker_ready();
    if (!starts_full)
        dirty_push(first ? DIRTY_OLD_BLOCKS : DIRTY_ALL_BLACK, tracked);

    uint64_t deadline_ns = stop_deadline(to_the_end);
    enum mark_status status = drain(deadline_ns);
    if (status == MARK_DONE) {
        client_extend_marks();
        status = drain(deadline_ns);
    }
    cycle.stop_count++;
    if (status == MARK_LATE && (tracker_ready() || (options.cycles == CYCLES_SLICED && first))) {
        cycle.result.sliced = true;
        cycle.pass_count = 0;
        bool prepare =
            starts_full && slice_prepares_sweep(cycle.result.fixed_ns, cycle.plan->eden_is_small,
                                                options.cycles == CYCLES_SLICED);
        cycle.phase = prepare ? PHASE_PREPARE : PHASE_PRECLEAN;
        return NULL;
    }
    if (drain(MARK_NO_DEADLINE) != MARK_DONE || !finish_marking())
        return unreadable;
    begin_sweep();
    sweep_young();
    sweep_until(to_the_end ? MARK_NO_DEADLINE : sys_now_ns() + SLICE_STOP_SWEEP_NS);
    if (tracked && cycle.plan->track) {
        if (starts_full)
            dirty_push(DIRTY_NOTHING, true);
        dirty_protect_quiet();
    }
    return NULL;
}

static void step_stop(bool to_the_end)
{
    arena_lock_heap();
    uint64_t began_ns = sys_now_ns();
    const char *failure = world_stop();
    bool stopped = !failure;
    if (stopped) {
        world_threads(&cycle.thread_count);
        failure = mark_in_stop(began_ns, to_the_end);
    }
    if (failure)
        give_up(failure);
    search_expect_roots(NULL);
    /* Waking threads may preempt this one, which should hold nothing that they need. */
    arena_unlock_heap();
    if (stopped)
        world_resume();
}

static void work_in_slice(uint64_t deadline_ns)
{
    if (cycle.phase == PHASE_SWEEP) {
        sweep_until(deadline_ns);
        return;
    }
    if (cycle.phase == PHASE_APPLY) {
        apply_verdict(deadline_ns);
        return;
    }
    if (cycle.phase == PHASE_PREPARE) {
        if (!world_is_stopped() || sweep_prepare(&cycle.prepare_unit, deadline_ns))
            cycle.phase = cycle.clones ? PHASE_STOP : PHASE_PRECLEAN;
        return;
    }
    if (cycle.phase == PHASE_PRECLEAN) {
        if (!tracker_ready() || dirty_preclean(cycle.plan->eden_is_small, &cycle.preclean_unit,
                                               &cycle.written_bytes, deadline_ns))
            cycle.phase = PHASE_DRAIN;
        return;
    }
    enum mark_status status = drain(deadline_ns);
    if (status == MARK_LATE)
        return;
    bool again = status == MARK_DONE && slice_cleans_again(++cycle.pass_count, cycle.written_bytes);
    cycle.phase = again ? PHASE_PRECLEAN : PHASE_STOP;
    cycle.preclean_unit = cycle.written_bytes = 0;
    /* Only a stop can read some blocks, and then it must finish. */
    cycle.plan->may_slice = status == MARK_DONE;
}

/* A lone thread loses nothing by making the slice a stop, and gains vector stores and the other
 * cores. Otherwise the pages lock keeps spans from changing under the marker. */
static void step_slice(uint64_t deadline_ns)
{
    if (cycle.thread_count == 1 || cycle.phase == PHASE_PREPARE) {
        arena_lock_heap();
        bool stopped = !world_stop();
        if (stopped)
            world_threads(&cycle.thread_count);
        else
            cycle.thread_count = SIZE_MAX;
        work_in_slice(deadline_ns);
        arena_unlock_heap();
        if (stopped)
            world_resume();
    } else if (cycle.phase == PHASE_SWEEP) {
        work_in_slice(deadline_ns);
    } else {
        pages_lock();
        work_in_slice(deadline_ns);
        pages_unlock();
    }
}

bool cycle_is_waiting(void)
{
    return cycle.phase == PHASE_AWAIT;
}

const struct cycle_result *cycle_step(uint64_t slice_ns)
{
    GENC_CHECK(cycle.phase != PHASE_OVER);
    bool to_the_end = slice_ns == MARK_NO_DEADLINE;
    uint64_t began_ns = sys_now_ns();
    bool was_waiting = cycle_is_waiting();
    if (was_waiting)
        await_verdict(to_the_end);
    else if (cycle.phase == PHASE_STOP || (to_the_end && cycle.phase < PHASE_AWAIT))
        step_stop(to_the_end);
    else
        step_slice(to_the_end ? MARK_NO_DEADLINE : began_ns + slice_ns);

    uint64_t spent_ns = sys_now_ns() - began_ns;
    cycle.result.waited_ns += was_waiting ? spent_ns : 0;
    cycle.result.total_ns += spent_ns;
    cycle.result.longest_pause_ns = GENC_MAX(cycle.result.longest_pause_ns, spent_ns);
    return cycle.phase == PHASE_OVER ? &cycle.result : NULL;
}
