#include "gc/collect/policy/clone.h"

#include "gc/collect/policy/slice.h"

/* A copy costs a fault for each page that is written afterwards, so shorter stops are left alone.
 */
#define CLONE_MIN_BYTES (128 * MIB)
#define CLONE_MIN_NS (20 * NS_PER_MS)

/* The copy may have been stopped, or be getting no CPU. */
#define PATIENCE_NS (60 * NS_PER_S)

/* A large block makes for a longer wait, but only so much. */
enum { STEPS_PER_WAIT = 4 };

bool clone_pays(const struct history *history, const struct situation *now)
{
    const struct options *settings = now->options;
    if (settings->cycles == CYCLES_CLONED)
        return true;
    size_t live_bytes = history_live_bytes(history, now);
    return settings->cycles == CYCLES_AUTO && !settings->nursery_bytes &&
           !history->uncloned_cycles_owed && live_bytes >= CLONE_MIN_BYTES &&
           history_full_ns(history, live_bytes) >= CLONE_MIN_NS;
}

size_t clone_root_limit_bytes(size_t heap_bytes)
{
    return GENC_MAX(heap_bytes, CLONE_MIN_BYTES) / 8;
}

/* The program may take a sixteenth of the live heap at once, and two more over the time that the
 * copy should need. So one that allocates faster is slowed evenly, and not halted at the end. */
uint64_t clone_wait_ns(const struct clone_progress *progress)
{
    size_t live_bytes = GENC_MAX(progress->live_bytes, CLONE_MIN_BYTES / 2);
    if (progress->extra_bytes >= GENC_MAX(progress->heap_bytes, live_bytes) / 2 ||
        progress->open_ns >= PATIENCE_NS)
        return CLONE_GIVE_UP;
    size_t step_count =
        size_minus(progress->extra_bytes, progress->earlier_bytes) / SLICE_STEP_BYTES;
    uint64_t wait_ns = SLICE_NS * GENC_MIN(1 + step_count, (size_t)STEPS_PER_WAIT);
    double sixteenths = 16.0 * (double)progress->extra_bytes / (double)live_bytes;
    if (sixteenths >= 3)
        return 2 * wait_ns;
    return (sixteenths - 1) * (double)progress->marking_ns > 2.0 * (double)progress->open_ns
               ? wait_ns
               : 0;
}
