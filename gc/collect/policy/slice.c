#include "gc/collect/policy/slice.h"

#define FORCED_SLICE_NS (20 * NS_PER_US)
/* Slices double each time that the heap grows by this much, or by an eighth. */
#define DOUBLING_BYTES (8 * MIB)
/* They also double with time, since a program that seldom allocates seldom runs one. */
#define DOUBLING_NS (60 * NS_PER_S)
#define CLEAN_ENOUGH_BYTES (2 * MIB)

enum { DOUBLINGS_MAX = 16, CLEANING_PASSES = 4 };

static uint64_t doubled(uint64_t ns, uint64_t times)
{
    return ns << GENC_MIN(times, (uint64_t)DOUBLINGS_MAX);
}

/* Slices lengthen as the heap outgrows the cycle, so that no number of threads can outrun it. */
uint64_t slice_length_ns(const struct slice_progress *progress, bool forced)
{
    size_t doubling_bytes = GENC_MAX(DOUBLING_BYTES, progress->opened_bytes / 8);
    /* A few blocks this large would outrun any slices, and filling one takes long anyway. */
    if (progress->coming_bytes >= doubling_bytes)
        return SLICE_UNLIMITED;
    size_t grown_bytes = progress->grown_bytes + progress->coming_bytes;
    if (forced)
        return doubled(FORCED_SLICE_NS, grown_bytes / (doubling_bytes / 8));
    return doubled(SLICE_NS, grown_bytes / doubling_bytes + progress->open_ns / DOUBLING_NS);
}

/* It doubles with every second stop, so that cycles end. */
uint64_t slice_stop_mark_ns(unsigned stop_count, uint64_t fixed_ns, bool forced)
{
    if (forced && stop_count == 0)
        return 0;
    return doubled(GENC_MAX(SLICE_STOP_MARK_NS, fixed_ns), stop_count / 2);
}

bool slice_prepares_sweep(uint64_t fixed_ns, bool eden_is_small, bool forced)
{
    return fixed_ns < SLICE_GAP_NS && (!eden_is_small || forced);
}

/* The first pass protects pages that were open, so it says nothing of how many are written. */
bool slice_cleans_again(unsigned pass_count, size_t written_bytes)
{
    return pass_count < CLEANING_PASSES && (pass_count == 1 || written_bytes > CLEAN_ENOUGH_BYTES);
}
