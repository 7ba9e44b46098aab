#include "gc/collect/collect.h"

#include "base/lock.h"
#include "base/options.h"
#include "base/section.h"
#include "base/sys.h"
#include "base/window.h"
#include "gc/collect/dirty.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/log/log.h"
#include "gc/collect/policy/history.h"
#include "gc/collect/policy/pace.h"
#include "gc/collect/quarantine/quarantine.h"
#include "gc/heap/pages.h"
#include "gc/heap/paging.h"
#include "gc/heap/tlab.h"
#include "scan/os/signals.h"
#include "scan/roots/tracker.h"
#include "scan/stop/world.h"

/* An open cycle does a slice each time that the heap grows by a step or some time has passed. */
#define SLICE_NS (3 * NS_PER_MS / 2)
#define SLICE_STEP_BYTES (128 * KIB)
#define SLICE_GAP_NS (2 * NS_PER_MS)
#define FORCED_SLICE_NS (20 * NS_PER_US)
#define SLICED_GROWTH_BYTES (8 * MIB)
enum { SLICE_DOUBLINGS_MAX = 16 };

/* Other threads go on allocating while one collects, but only this far. */
#define OVERRUN_BYTES MIB

/* After this many cycles in a row that each freed under 1/50 of the heap for an allocation that had
 * failed, the allocation fails for good. */
enum { THRASH_CYCLES = 5, THRASH_SHARE = 50 };

size_t collect_trigger_bytes;

static struct lock lock;
static GENC_THREAD_LOCAL unsigned lock_depth;

static struct {
    bool is_open, has_looked;
    unsigned pause_count;
    struct cycle_plan plan;
    const char *skipped;
    size_t due_bytes; /* of heap and outside memory, for the next cycle or slice */
    /* The heap as the open cycle began and after its last step, and all growth between steps. */
    size_t opened_bytes, stepped_bytes, grown_bytes;
    size_t outside_bytes, released_bytes;
    uint64_t slice_due_ns;
} collector;

void collect_lock(void)
{
    section_enter();
    if (lock_depth++ == 0)
        lock_acquire(&lock);
}

bool collect_try_lock(void)
{
    section_enter();
    if (lock_depth || !lock_try(&lock)) {
        section_leave();
        return false;
    }
    lock_depth++;
    return true;
}

bool collect_is_locked_here(void)
{
    return lock_depth > 0;
}

void collect_unlock(void)
{
    if (lock_depth == 1)
        lock_release(&lock);
    lock_depth--;
    section_leave();
}

static size_t used_bytes(void)
{
    return heap_used_bytes() + GENC_LOAD(collector.outside_bytes);
}

static void set_due(size_t due_bytes)
{
    size_t outside_bytes = collector.outside_bytes;
    GENC_STORE(collector.due_bytes, due_bytes);
    GENC_STORE(collect_trigger_bytes,
               collector.is_open ? 0 : due_bytes - GENC_MIN(outside_bytes, due_bytes));
}

static void close_cycle(const struct cycle_result *result)
{
    GENC_STORE(collector.is_open, false);
    collector.skipped = result->skipped;
    client_after_cycle(&collector.plan.facts);
    history_learn(&collector.plan, result, collector.outside_bytes, collector.released_bytes);
    pace_next(&collector.plan, result);
    if (!result->skipped && !plan_keeps_tracker(&collector.plan))
        tracker_stop();
    collector.released_bytes = 0;
    counters_note_cycle(&collector.plan, result);
    log_cycle(&collector.plan, result);
    if (collector.plan.facts.headroom_bytes < pages_idle_bytes())
        pages_purge();
    pages_expect(collector.plan.facts.whole ? 0 : pace_reuse_bytes());
    pages_trim_until(collector.plan.facts.whole ? UINT64_MAX : sys_now_ns() + SLICE_NS / 2);
    if (!result->skipped && plan_keeps_tracker(&collector.plan))
        dirty_unprotect_free(sys_now_ns() + SLICE_NS / 2);
    set_due(pace_trigger_bytes());
}

/* A step ends with its phase, so there may be time for more. */
static void advance(uint64_t slice_ns)
{
    uint64_t began_ns = sys_now_ns();
    for (uint64_t left_ns = slice_ns; collector.is_open && left_ns > slice_ns / 2;) {
        const struct cycle_result *result = cycle_step(left_ns);
        paging_note_own_faults();
        if (result)
            close_cycle(result);
        if (slice_ns != MARK_NO_DEADLINE)
            left_ns = slice_ns - GENC_MIN(sys_now_ns() - began_ns, slice_ns);
    }
    if (collector.is_open) {
        collector.stepped_bytes = used_bytes();
        set_due(collector.stepped_bytes + SLICE_STEP_BYTES);
        GENC_STORE(collector.slice_due_ns, sys_now_ns() + SLICE_GAP_NS);
    }
}

struct request {
    const char *cause;
    enum plan_kind kind;
    size_t coming_bytes, refused_bytes;
    bool forced, whole, clear_soft, desperate;
};

/* Slices lengthen as the heap outgrows the cycle, so that no number of threads can outrun it. */
static uint64_t slice_length_ns(const struct request *request)
{
    size_t growth_bytes = GENC_MAX(SLICED_GROWTH_BYTES, collector.opened_bytes / 8);
    /* A few blocks this large would outrun any slices, and filling one takes long anyway. */
    if (request->whole || request->coming_bytes >= growth_bytes)
        return MARK_NO_DEADLINE;
    size_t grown_bytes = collector.grown_bytes + request->coming_bytes;
    bool forced = options.cycles == CYCLES_SLICED;
    size_t doublings = grown_bytes / (forced ? growth_bytes / 8 : growth_bytes);
    return (forced ? FORCED_SLICE_NS : SLICE_NS) << GENC_MIN(doublings, SLICE_DOUBLINGS_MAX);
}

static void serve(void *argument)
{
    const struct request *request = argument;
    if (collector.is_open) {
        collector.grown_bytes += size_minus(used_bytes(), collector.stepped_bytes);
        advance(slice_length_ns(request));
        if (!request->whole)
            return;
    }
    if (!request->forced) {
        set_due(pace_trigger_bytes());
        if (used_bytes() + request->coming_bytes < collector.due_bytes)
            return;
    }
    collector.plan = (struct cycle_plan){.cause = request->cause,
                                         .facts.whole = request->whole,
                                         .facts.clear_soft = request->clear_soft,
                                         .facts.refused_bytes = request->refused_bytes,
                                         .desperate = request->desperate};
    plan_cycle(request->kind, used_bytes(), &collector.plan);
    collector.opened_bytes = used_bytes();
    collector.grown_bytes = 0;
    client_before_cycle(&collector.plan.facts);
    cycle_open(&collector.plan);
    GENC_STORE(collector.is_open, true);
    advance(slice_length_ns(request));
}

/* Lock held. Returns why nothing was reclaimed, or NULL. */
static const char *run(struct request request)
{
    if (collector.pause_count) {
        set_due(used_bytes() + OVERRUN_BYTES);
        return "collection is paused";
    }
    const char *failure = world_enter(serve, &request);
    if (!failure)
        return collector.skipped;
    log_line("cause=%s skipped=\"%s\"", request.cause, failure);
    set_due(used_bytes() + used_bytes() / 4 + OVERRUN_BYTES);
    return failure;
}

static bool is_due(size_t coming_bytes)
{
    return used_bytes() + coming_bytes >= GENC_LOAD(collector.due_bytes) ||
           (GENC_LOAD(collector.is_open) && sys_now_ns() >= GENC_LOAD(collector.slice_due_ns));
}

static const char *lock_and_run(struct request request)
{
    /* A thread that holds the lock is in the middle of changing what a cycle would read. */
    if (lock_depth)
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

void collect_step(size_t coming_bytes)
{
    /* A cycle cannot free what has not been allocated, so a large request counts only in part. */
    coming_bytes = GENC_MIN(coming_bytes, used_bytes());
    if (!GENC_LOAD(collector.has_looked) && collect_try_lock()) {
        collector.has_looked = true;
        set_due(collector.is_open ? 0 : pace_first_check_bytes());
        collect_unlock();
    }
    bool overrun = used_bytes() >= GENC_LOAD(collector.due_bytes) +
                                       (GENC_LOAD(heap.is_marking) ? 0 : OVERRUN_BYTES);
    if (is_due(coming_bytes) && (overrun || !lock_is_held(&lock)))
        lock_and_run((struct request){.cause = "growth", .coming_bytes = coming_bytes});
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
    if (lock_depth || attempt > 2 || !client_permits_cycle())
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
        set_due(0);
    collect_unlock();
    return paused;
}

void collect_add_outside(ptrdiff_t bytes)
{
    collect_lock();
    GENC_ADD(collector.outside_bytes, (size_t)bytes);
    if (bytes < 0)
        collector.released_bytes += (size_t)-bytes;
    set_due(collector.due_bytes);
    collect_unlock();
    if (bytes > 0)
        collect_poll(0);
}

void collect_reconsider(void)
{
    collect_lock();
    set_due(0);
    collect_unlock();
}
