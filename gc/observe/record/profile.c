/* Each new peak gets a number. A stack whose amount has not changed since the last one still holds
 * what it held then, so its share is copied only just before its next change. */
#include "gc/observe/record/profile.h"

#include "base/array.h"
#include "base/sys.h"
#include "gc/observe/record/recorder.h"

#define BATCH_BYTES (16 * KIB)

struct node_usage {
    struct profile_amounts usage;
    struct snapshot_amount held;
    uint64_t peak_number; /* that usage.peak is for */
};

/* Under the call tree's lock. */
static struct ARRAY(struct node_usage) nodes;
static struct {
    uint64_t held_bytes, peak_bytes, peak_number, peak_ns;
} total;

/* Amounts wrap, so one is negative while a free is known and its allocation is not. */
static void apply(struct recorder_event event)
{
    if (event.node >= nodes.count && !ARRAY_RESIZE(&nodes, event.node + 1))
        return;
    struct node_usage *each = &nodes.items[event.node];
    if (each->peak_number != total.peak_number) {
        each->peak_number = total.peak_number;
        each->usage.peak = each->held;
    }
    uint64_t sign = event.is_free ? UINT64_MAX : 1;
    amount_add(&each->held, (struct snapshot_amount){sign * event.bytes, sign});
    amount_add(&each->usage.temporary,
               (struct snapshot_amount){event.is_temporary * event.bytes, event.is_temporary});
    total.held_bytes += sign * event.bytes;
    if ((int64_t)(total.held_bytes - total.peak_bytes) > 0) {
        total.peak_bytes = total.held_bytes;
        total.peak_number++;
    }
}

static void take_in(struct recorder_events *events)
{
    uint64_t peak_number = total.peak_number;
    uint32_t end = __atomic_load_n(&events->end, __ATOMIC_ACQUIRE);
    if (events->start == end)
        return;
    for (uint32_t next = events->start; next != end; next++)
        apply(events->ring[next % GENC_COUNT(events->ring)]);
    __atomic_store_n(&events->start, end, __ATOMIC_RELEASE);
    if (peak_number != total.peak_number)
        GENC_STORE(total.peak_ns, sys_now_ns());
}

static void take_in_all_but(const struct recorder *own)
{
    for (struct recorder *each = recorder_first(); each; each = each->next)
        if (each != own)
            take_in(&each->events);
}

void profile_update(void)
{
    take_in_all_but(NULL);
}

/* What idle threads have noted came earlier, and belongs to a new peak. */
static GENC_NOINLINE void report(struct recorder *recorder)
{
    heap_lock(&calltree.lock);
    if ((int64_t)(total.held_bytes + recorder->events.waiting_bytes - total.peak_bytes) > 0)
        take_in_all_but(recorder);
    take_in(&recorder->events);
    heap_unlock(&calltree.lock);
    recorder->events.waiting_bytes = 0;
}

/* What a signal handler does that has interrupted the allocator is not counted. */
GENC_INLINE void note(const slot_word *word, struct recorder_event event)
{
    struct recorder *recorder = event.node && !heap_lock_depth ? recorder_borrow() : NULL;
    if (!recorder)
        return;
    struct recorder_events *events = &recorder->events;
    event.is_temporary = event.is_free && events->last_allocated == word;
    if (!event.is_free)
        events->last_allocated = word;
    events->ring[events->end % GENC_COUNT(events->ring)] = event;
    __atomic_store_n(&events->end, events->end + 1, __ATOMIC_RELEASE);
    events->waiting_bytes += event.is_free ? -event.bytes : event.bytes;
    bool is_large = events->waiting_bytes + BATCH_BYTES >= 2 * BATCH_BYTES;
    if (is_large ||
        events->end - __atomic_load_n(&events->start, __ATOMIC_ACQUIRE) == GENC_COUNT(events->ring))
        report(recorder);
    recorder_return(recorder);
}

void profile_allocated(const slot_word *word, uint32_t node, size_t bytes)
{
    note(word, (struct recorder_event){.node = node, .bytes = bytes});
}

void profile_freed(const slot_word *word, struct allocation allocation)
{
    if (allocation.is_own)
        note(word, (struct recorder_event){allocation.node, true, false, allocation.bytes});
}

struct profile_amounts profile_of(uint32_t node)
{
    if (node >= nodes.count)
        return (struct profile_amounts){0};
    const struct node_usage *each = &nodes.items[node];
    struct profile_amounts amounts = each->usage;
    if (each->peak_number != total.peak_number)
        amounts.peak = each->held;
    if ((int64_t)amounts.peak.blocks <= 0 || (int64_t)amounts.peak.bytes < 0)
        amounts.peak = (struct snapshot_amount){0};
    return amounts;
}

uint64_t profile_peak_ns(void)
{
    return GENC_LOAD(total.peak_ns);
}

void profile_after_fork(void)
{
    ARRAY_RELEASE(&nodes);
    memset(&total, 0, sizeof total);
}
