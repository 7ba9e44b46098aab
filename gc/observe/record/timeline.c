#include "gc/observe/record/timeline.h"

#include "base/sys.h"

enum { TICK_DIGITS = 5, STORED_MAX = SNAPSHOT_SAMPLES_MAX - 1 };

static struct lock lock;
static uint64_t start_ns;
static unsigned interval_shift;
static size_t count;
static struct snapshot_sample stored[STORED_MAX];

void timeline_restart(void)
{
    lock = (struct lock){0};
    count = 0;
    interval_shift = 18; /* a quarter of a millisecond */
    allocations.tick = 0;
    start_ns = sys_now_ns();
}

uint64_t timeline_since_start_ns(uint64_t clock_ns)
{
    return clock_ns < start_ns ? 0 : clock_ns - start_ns + 1;
}

uint64_t timeline_elapsed_ns(void)
{
    return timeline_since_start_ns(sys_now_ns());
}

/* Milliseconds in floating point: right to 3%, for two years. */
static unsigned tick_at(uint64_t elapsed_ns)
{
    uint64_t ms = elapsed_ns / NS_PER_MS;
    unsigned exponent = (unsigned)(63 - __builtin_clzl(ms >> TICK_DIGITS | 1));
    return (unsigned)GENC_MIN(((uint64_t)exponent << TICK_DIGITS) + (ms >> exponent), TICKS - 1U);
}

static struct snapshot_sample sample_now(struct heap_totals totals)
{
    return (struct snapshot_sample){
        .elapsed_ns = timeline_elapsed_ns(),
        .heap_bytes = totals.held_bytes,
        .used_bytes = totals.used_bytes,
        .peak_bytes = totals.used_bytes,
    };
}

/* Adds to the first `filled` samples, and returns how many there are then. */
static size_t merge(size_t filled, struct snapshot_sample sample)
{
    if (filled && !((stored[filled - 1].elapsed_ns ^ sample.elapsed_ns) >> interval_shift))
        sample.peak_bytes = GENC_MAX(sample.peak_bytes, stored[--filled].peak_bytes);
    stored[filled] = sample;
    return filled + 1;
}

void timeline_note(struct heap_totals totals)
{
    if (!start_ns || GENC_LOAD(allocations.stacks) == STACKS_NONE || !lock_try(&lock))
        return;
    while (count == STORED_MAX) {
        interval_shift++;
        size_t filled = 0;
        for (size_t i = 0; i < count; i++)
            filled = merge(filled, stored[i]);
        count = filled;
    }
    struct snapshot_sample sample = sample_now(totals);
    count = merge(count, sample);
    if (allocations.tick != tick_at(sample.elapsed_ns))
        GENC_STORE(allocations.tick, (uint16_t)tick_at(sample.elapsed_ns));
    lock_release(&lock);
}

size_t timeline_list(const uint64_t lost_by_tick[TICKS], uint64_t lost_bytes,
                     struct snapshot_sample samples[SNAPSHOT_SAMPLES_MAX])
{
    /* A thread may be in the middle of merging, which leaves some samples out of order. */
    size_t last = 0;
    for (size_t i = 0; i < GENC_LOAD(count); i++)
        if (!last || stored[i].elapsed_ns > samples[last - 1].elapsed_ns)
            samples[last++] = stored[i];
    samples[last] = sample_now(heap_totals());
    samples[last].lost_bytes = lost_bytes;

    uint64_t all_bytes = 0;
    for (unsigned tick = 0; tick < TICKS; tick++)
        all_bytes += lost_by_tick[tick];
    /* A tick's losses go to its last sample, so that none shows before it was allocated. */
    uint64_t bytes = 0;
    for (size_t i = 0, tick = 0; all_bytes && i < last; i++) {
        unsigned end = tick_at(samples[i].elapsed_ns) + 1;
        if (i + 1 < last)
            end = GENC_MIN(end, tick_at(samples[i + 1].elapsed_ns));
        for (; tick < end; tick++)
            bytes += lost_by_tick[tick];
        samples[i].lost_bytes = (uint64_t)((unsigned __int128)bytes * lost_bytes / all_bytes);
    }
    return last + 1;
}
