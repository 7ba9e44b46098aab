#include "gc/collect/situation.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/collect/quarantine/quarantine.h"
#include "gc/collect/state/collector_lock.h"
#include "gc/heap/manual.h"
#include "gc/heap/pages.h"
#include "gc/heap/tlab.h"
#include "scan/os/descriptor.h"
#include "scan/os/limit.h"

#include <string.h>

_Static_assert(POLICY_AGES == STATE_AGE_MASK + 1, "the policy sees every age");

/* SIZE_MAX if the kernel does not say. */
static size_t resident_bytes(size_t outside_bytes)
{
    static struct byte_array text;
    static const char *const labels[] = {"RssAnon:", "VmSwap:"};
    if (descriptor_read("/proc/thread-self/status", &text) <= 0)
        return SIZE_MAX;
    size_t bytes = outside_bytes;
    for (size_t i = 0; i < GENC_COUNT(labels); i++) {
        const char *value = text_field(text.items, labels[i]);
        if (!value)
            return SIZE_MAX;
        bytes += text_scan_number(&value, 10) * KIB;
    }
    return bytes;
}

struct situation situation_now(size_t outside_bytes, bool with_resident)
{
    GENC_ASSERT(collect_is_locked_here());
    struct memory_limit limit;
    if (limit_read(&limit))
        limit.headroom_bytes += pages_idle_bytes();
    else
        limit = (struct memory_limit){SIZE_MAX, SIZE_MAX};
    if (options.max_heap_bytes) {
        limit.limit_bytes = GENC_MIN(limit.limit_bytes, options.max_heap_bytes);
        limit.headroom_bytes =
            GENC_MIN(limit.headroom_bytes, size_minus(options.max_heap_bytes, heap_used_bytes()));
    }
    return (struct situation){
        .options = &options,
        .now_ns = sys_now_ns(),
        .used_bytes = heap_used_bytes() + outside_bytes,
        .resident_bytes = with_resident ? resident_bytes(outside_bytes) : SIZE_MAX,
        .limit_bytes = limit.limit_bytes,
        .headroom_bytes = limit.headroom_bytes,
        .program_frees = tlab_program_frees(),
        .replaces_boehm = manual_malloc_is_on(),
    };
}

struct outcome situation_outcome(const struct cycle_plan *plan, const struct cycle_result *result,
                                 size_t outside_bytes)
{
    const struct mark_totals *marked = &result->marked;
    struct quarantine_totals lost;
    quarantine_totals(&lost);
    struct outcome outcome = {
        .full = plan->facts.full,
        .skipped = result->skipped != NULL,
        .ended_ns = sys_now_ns(),
        .total_ns = result->total_ns - result->waited_ns + result->clone_ns,
        .cloned = result->cloned,
        .wasted_clone = result->wasted_clone,
        .before_bytes = result->before_bytes + outside_bytes,
        .after_bytes = result->after_bytes + outside_bytes,
        .dead_bytes = result->dead_bytes,
        .root_bytes = result->root_bytes,
        .scanned_bytes = marked->scanned_bytes,
        .marked_bytes = marked->marked_bytes,
        .old_bytes = marked->old_bytes,
        .young_bytes = marked->young_bytes,
        .promoted_bytes = marked->promoted_bytes,
        .waiting_bytes = lost.waiting_bytes,
        .doubted_bytes = lost.doubted_bytes,
        .held_bytes = size_minus(lost.held_bytes, lost.keyed_bytes),
        .releasable_bytes = lost.releasable_bytes,
        .decision_is_pending = !result->kept && lost.decision_is_pending,
    };
    /* What was allocated while the copy marked is the start of the next nursery. */
    if (result->cloned) {
        outcome.meanwhile_bytes = size_minus(
            outcome.after_bytes, size_minus(outcome.before_bytes, result->reclaimed_bytes));
        outcome.after_bytes -= outcome.meanwhile_bytes;
    }
    memcpy(outcome.survivor_bytes, marked->survivor_bytes, sizeof outcome.survivor_bytes);
    return outcome;
}
