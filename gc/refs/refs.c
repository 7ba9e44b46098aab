/* The order of events in a cycle, which is Java's:
 *   1. If memory is short, some soft references let go of their targets.
 *   2. The collector marks what is strongly reachable, and dependent.c what follows from that.
 *   3. Unmarked blocks lose their weak references, short links and map entries. Their finalizers
 *      are due, unless an ordered one that is not due yet leads to them.
 *   4. What those finalizers need is marked, and those still queued from earlier cycles.
 *   5. What is still unmarked is gone.
 * A cycle may be given up after step 3, whose verdicts are true all the same. */
#include "gc/refs/refs.h"

#include "gc/collect/collect.h"
#include "gc/heap/pages.h"
#include "gc/observe/record/record.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/compact.h"
#include "gc/refs/dependent.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "gc/refs/finalizer.h"
#include "gc/refs/handle.h"
#include "gc/refs/link.h"
#include "gc/refs/object.h"
#include "gc/refs/outside.h"
#include "gc/refs/queue.h"
#include "gc/refs/ready.h"
#include "gc/refs/reference.h"
#include "gc/refs/runner.h"
#include "gc/refs/runtime.h"
#include "gc/refs/soft.h"
#include "gc/refs/traced.h"
#include "gc/refs/weak_map.h"

bool refs_is_started;

static struct {
    bool compacts, has_moved;
    bool roots_were_read;
} cycle;

static void begin_cycle(const struct cycle_facts *facts)
{
    cycle.roots_were_read = true;
    cycle.compacts = handle_wants_compaction(facts);
    cycle.has_moved = false;
    object_weaken(true, cycle.compacts);
    if (facts->full)
        soft_release(facts);
}

static void visit_roots(root_visitor *visit, void *context, bool young_only)
{
    (void)young_only;
    traced_forget();
    cycle.roots_were_read &= added_roots_visit(visit, context);
    cycle.roots_were_read &= runtime_visit_roots(visit, context);
}

static void extend_marks(void)
{
    traced_mark_all();
}

/* While a cycle marks, the layouts may hide values and handles' targets. */
static void visit_kept(root_visitor *visit, void *context)
{
    finalizer_visit(visit, context);
    FOR_EACH_WATCH (watch, WATCH_TRACER, true) {
        struct range block = {watch->target, watch->target + block_at(watch->target).slot_bytes};
        added_roots_report_range(block, visit, context);
    }
    if (!heap_is_marking())
        return;
    FOR_EACH_WATCH (watch, WATCH_ENTRY, true)
        added_roots_report(&((struct map_entry *)watch->owner)->value, sizeof(void *), visit,
                           context);
    FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
        added_roots_report(&watch->target, sizeof watch->target, visit, context);
}

static void clear_weak(bool full)
{
    reference_clear_weak(full);
    weak_map_remove_dead_keys(full);
    link_clear_short(full);
}

/* Steps 3 and 4. With no finalizer due the marks are final, and sifting does step 3 too. */
static bool queue_finalizers(bool full)
{
    bool is_ordered = finalizer_any_is_ordered();
    if (is_ordered) {
        clear_weak(full);
        if (!dependent_mark_ordered())
            return false;
    }
    bool left_last = finalizer_sift(full, false);
    if (watch_tables[WATCH_READY].count) {
        if (!is_ordered)
            clear_weak(full);
        if (!dependent_mark_finalizable())
            return false;
    }
    if (!left_last)
        return true;
    finalizer_sift(false, true);
    return dependent_mark_finalizable();
}

static bool finish_marking(const struct cycle_facts *facts)
{
    ready_drop_started(facts->full);
    if (!cycle.roots_were_read || !dependent_mark_live(facts->full, cycle.compacts) ||
        !traced_is_complete() || !queue_finalizers(facts->full) || !traced_is_complete())
        return false;
    if (cycle.compacts)
        compact_count_movable();
    /* The quarantine traces next, and must keep all that a lost block could still get at. */
    object_weaken(false, false);
    return true;
}

static enum fate judge_target(struct watch *watch)
{
    return fate_of(watch->target);
}

static void before_sweep(const struct cycle_facts *facts)
{
    if (cycle.compacts)
        cycle.has_moved = compact_move();
    reference_sift(facts->full);
    weak_map_sift(facts->full);
    handle_sift(facts->full, cycle.compacts);
    ready_age();
    outside_sift(facts->full);
    queue_sift(facts->full);
    link_sift(facts->full);
    watch_sift(WATCH_TRACER, facts->full, judge_target);
}

static void after_cycle(const struct cycle_facts *facts)
{
    object_weaken(false, false);
    if (facts->full)
        watch_trim(facts->whole);
    if (cycle.has_moved)
        pages_purge();
    cycle.has_moved = false;
    runner_wake();
    runtime_after_cycle();
}

static bool may_free(struct block block)
{
    return object_type_of(block) == OBJECT_NONE;
}

/* A reclaimed block lost its watches in the cycle that doomed it. */
static void released(struct block block, enum release_cause cause)
{
    for (struct watch *watch; cause == RELEASE_FREED && (watch = watch_first(block));) {
        enum watch_kind kind = watch_kind_of(watch);
        if (kind <= WATCH_PHANTOM)
            reference_end(watch);
        else if (kind == WATCH_ENTRY)
            weak_map_end(watch);
        else if (kind == WATCH_HANDLE)
            handle_end(watch);
        else if (kind == WATCH_OUTSIDE)
            outside_end(watch);
        else if (kind == WATCH_TRACER)
            watch_remove(watch);
        else
            finalizer_end(watch);
    }
}

static void after_fork(void)
{
    queue_after_fork();
    runner_after_fork();
}

bool refs_start_slow(void)
{
    static struct client client = {
        .permits_cycle = runtime_permits_cycle,
        .before_cycle = runtime_before_cycle,
        .extend_marks = extend_marks,
        .begin_cycle = begin_cycle,
        .visit_roots = visit_roots,
        .visit_kept = visit_kept,
        .finish_marking = finish_marking,
        .before_sweep = before_sweep,
        .after_cycle = after_cycle,
        .await_relief = runner_await_relief,
        .may_free = may_free,
        .released = released,
        .ignores_reclaimed = true,
        .after_fork = after_fork,
    };
    record_init();
    collect_lock();
    if (!refs_is_started && object_add_layouts()) {
        fate_plan = cycle_sweep_plan();
        /* A sliced cycle may be open already, and has hidden nothing from the marker. */
        cycle.roots_were_read = true;
        client_attach(&client);
        __atomic_store_n(&refs_is_started, true, __ATOMIC_RELEASE);
    }
    collect_unlock();
    return refs_is_started || refs_fail_null(ENOMEM);
}
