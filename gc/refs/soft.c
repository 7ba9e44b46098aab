#include "gc/refs/soft.h"

#include "base/sys.h"
#include "base/window.h"
#include "gc/refs/object.h"

#include <sys/sysinfo.h>

/* Memory is short when under 1/8 of the limit is free, and is then made up to 1/4. */
enum { SHORT_SHARE = 8, WANTED_SHARE = 4, HISTOGRAM_BITS = 8 };

struct usage {
    size_t bytes;
    uint64_t first_ticks, last_ticks;
};

/* With no limit, a cache would grow until the kernel killed the process. So a quarter of the
 * machine's memory stands in for one, as it does in Java. */
static size_t headroom_bytes(const struct cycle_facts *facts)
{
    if (facts->headroom_bytes != SIZE_MAX)
        return facts->headroom_bytes;
    struct sysinfo machine = {.totalram = WINDOW_BYTES, .mem_unit = 1};
    sys_call(SYS_sysinfo, &machine);
    size_t limit_bytes = machine.totalram * machine.mem_unit / 4;
    return limit_bytes - GENC_MIN(heap_used_bytes(), limit_bytes);
}

static size_t shortfall_bytes(const struct cycle_facts *facts)
{
    size_t free_bytes = headroom_bytes(facts);
    /* Whatever the limits say, there is no room for what was refused. */
    if (facts->refused_bytes)
        free_bytes = GENC_MIN(free_bytes, facts->refused_bytes);
    size_t limit_bytes = heap_used_bytes() + free_bytes;
    if (free_bytes > limit_bytes / SHORT_SHARE + facts->refused_bytes)
        return 0;
    return limit_bytes / WANTED_SHARE + facts->refused_bytes - free_bytes;
}

static size_t weight_bytes(const struct watch *watch)
{
    return ((const struct soft_ref *)watch->owner)->strong ? unit_of(watch->target)->slot_bytes : 0;
}

static uint64_t used_ticks(const struct watch *watch)
{
    return ((const struct soft_ref *)watch->owner)->used_ticks;
}

static struct usage measure_usage(void)
{
    struct usage usage = {.first_ticks = UINT64_MAX};
    FOR_EACH_WATCH (watch, WATCH_SOFT, true) {
        usage.bytes += weight_bytes(watch);
        usage.first_ticks = GENC_MIN(usage.first_ticks, used_ticks(watch));
        usage.last_ticks = GENC_MAX(usage.last_ticks, used_ticks(watch));
    }
    return usage;
}

/* The time by which references to `bytes` were last used. Narrows a histogram, and so needs no
 * memory, until its one bucket holds little more than is asked for. */
static uint64_t select_ticks(struct usage range, size_t bytes)
{
    size_t tolerance_bytes = bytes / 8;
    while (range.first_ticks < range.last_ticks && range.bytes > bytes + tolerance_bytes) {
        size_t histogram[1 << HISTOGRAM_BITS] = {0};
        uint64_t width = ((range.last_ticks - range.first_ticks) >> HISTOGRAM_BITS) + 1;
        FOR_EACH_WATCH (watch, WATCH_SOFT, true)
            if (used_ticks(watch) >= range.first_ticks && used_ticks(watch) <= range.last_ticks)
                histogram[(used_ticks(watch) - range.first_ticks) / width] += weight_bytes(watch);
        size_t bucket = 0;
        for (; histogram[bucket] < bytes; bucket++)
            bytes -= histogram[bucket];
        range.bytes = histogram[bucket];
        range.first_ticks += bucket * width;
        range.last_ticks = GENC_MIN(range.first_ticks + width - 1, range.last_ticks);
    }
    return range.last_ticks;
}

/* A target's own size says nothing of what it leads to. So where the targets alone cannot make up
 * the shortfall, half of them go, and later cycles see what that did. */
static size_t goal_bytes(size_t target_bytes, size_t short_bytes)
{
    double share = (double)short_bytes / (double)GENC_MAX(heap_used_bytes(), short_bytes);
    size_t estimate_bytes = (size_t)((double)target_bytes * GENC_MAX(share, 0.5));
    return GENC_MAX(GENC_MIN(short_bytes, GENC_MIN(estimate_bytes, target_bytes)), 1);
}

void soft_release(const struct cycle_facts *facts)
{
    uint64_t last_ticks = UINT64_MAX;
    if (!watch_tables[WATCH_SOFT].count)
        return;
    if (!facts->clear_soft) {
        size_t short_bytes = shortfall_bytes(facts);
        struct usage usage = short_bytes ? measure_usage() : (struct usage){0};
        if (!usage.bytes)
            return;
        last_ticks = select_ticks(usage, goal_bytes(usage.bytes, short_bytes));
    }
    FOR_EACH_WATCH (watch, WATCH_SOFT, true)
        if (used_ticks(watch) <= last_ticks)
            ((struct soft_ref *)watch->owner)->strong = NULL;
}
