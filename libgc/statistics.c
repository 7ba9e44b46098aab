#include "libgc/statistics.h"

#include "libgc/messages.h"

#include <string.h>

enum { GRANULE_BYTES = 16, SIZE_MAP_BYTES = 2048, NS_PER_MS = 1000000 };

PER_THREAD size_t statistics_freed_bytes;
GC_word GC_gc_no, GC_non_gc_bytes;
ACCESSORS(GC_word, non_gc_bytes, GC_non_gc_bytes)

static size_t freed_bytes, least_heap_bytes;

/* The totals when the last cycle started. */
static struct {
    size_t allocated_bytes, freed_bytes, reclaimed_bytes;
} before;

void statistics_flush_freed(void)
{
    __atomic_add_fetch(&freed_bytes, statistics_freed_bytes, __ATOMIC_RELAXED);
    statistics_freed_bytes = 0;
}

void statistics_set_least_heap(size_t bytes)
{
    least_heap_bytes = bytes;
}

static size_t raise_to(size_t *highest, size_t bytes)
{
    return *highest = bytes > *highest ? bytes : *highest;
}

/* Nothing counts allocations, so their total is what is in use plus what has gone. free() and the
 * middle of a sweep make that fall, and Boehm's never does. */
static struct GC_prof_stats_s measure(void)
{
    static size_t allocated_bytes, obtained_bytes;
    genc_lock();
    statistics_flush_freed();
    size_t used_bytes = genc_counter_get(GENC_HEAP_BYTES);
    size_t heap_bytes = genc_counter_get(GENC_HELD_BYTES);
    size_t reclaimed_bytes = genc_counter_get(GENC_RECLAIMED_BYTES);
    raise_to(&heap_bytes, used_bytes);
    raise_to(&heap_bytes, least_heap_bytes);
    used_bytes -= MIN(used_bytes, genc_counter_get(GENC_CACHED_BYTES));
    raise_to(&allocated_bytes, used_bytes + reclaimed_bytes + freed_bytes);
    struct GC_prof_stats_s stats = {
        .heapsize_full = heap_bytes,
        .free_bytes_full = heap_bytes - used_bytes,
        .bytes_allocd_since_gc = allocated_bytes - before.allocated_bytes,
        .allocd_bytes_before_gc = before.allocated_bytes,
        .non_gc_bytes = GC_non_gc_bytes,
        .gc_no = GC_gc_no,
        .bytes_reclaimed_since_gc = reclaimed_bytes - before.reclaimed_bytes,
        .reclaimed_bytes_before_gc = before.reclaimed_bytes,
        .expl_freed_bytes_since_gc = freed_bytes - before.freed_bytes,
        .obtained_from_os_bytes = raise_to(&obtained_bytes, heap_bytes),
    };
    genc_unlock();
    return stats;
}

void statistics_note_cycle_start(void)
{
    before.allocated_bytes += measure().bytes_allocd_since_gc;
    before.freed_bytes = freed_bytes;
    before.reclaimed_bytes = genc_counter_get(GENC_RECLAIMED_BYTES);
}

void statistics_note_cycle_end(void)
{
    GC_gc_no++;
}

#define STATISTIC(name, value)                                                                     \
    EXPORT size_t GC_get_##name(void)                                                              \
    {                                                                                              \
        struct GC_prof_stats_s stats = measure();                                                  \
        return value;                                                                              \
    }

STATISTIC(heap_size, stats.heapsize_full)
STATISTIC(free_bytes, stats.free_bytes_full)
STATISTIC(unmapped_bytes, stats.unmapped_bytes)
STATISTIC(bytes_since_gc, stats.bytes_allocd_since_gc)
STATISTIC(expl_freed_bytes_since_gc, stats.expl_freed_bytes_since_gc)
STATISTIC(total_bytes, stats.allocd_bytes_before_gc + stats.bytes_allocd_since_gc)
STATISTIC(obtained_from_os_bytes, stats.obtained_from_os_bytes)
STATISTIC(memory_use, stats.heapsize_full - stats.free_bytes_full)

EXPORT GC_word GC_get_gc_no(void)
{
    return GC_gc_no;
}

EXPORT void GC_get_heap_usage_safe(GC_word *heap, GC_word *free_bytes, GC_word *unmapped,
                                   GC_word *since_cycle, GC_word *total)
{
    struct GC_prof_stats_s stats = measure();
    GC_word *places[] = {heap, free_bytes, unmapped, since_cycle, total};
    GC_word values[] = {stats.heapsize_full, stats.free_bytes_full, stats.unmapped_bytes,
                        stats.bytes_allocd_since_gc,
                        stats.allocd_bytes_before_gc + stats.bytes_allocd_since_gc};
    for (size_t i = 0; i < COUNT(places); i++)
        if (places[i])
            *places[i] = values[i];
}

EXPORT size_t GC_get_prof_stats(struct GC_prof_stats_s *out, size_t size)
{
    struct GC_prof_stats_s stats = measure();
    memset(out, -1, size);
    memcpy(out, &stats, MIN(size, sizeof stats));
    return MIN(size, sizeof stats);
}

EXPORT size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *out, size_t size)
{
    return GC_get_prof_stats(out, size);
}

EXPORT void GC_start_performance_measurement(void)
{
}

EXPORT unsigned long GC_get_full_gc_total_time(void)
{
    return genc_counter_get(GENC_PAUSE_TOTAL_NS) / NS_PER_MS;
}

/* A lower bound. */
EXPORT size_t GC_get_size_map_at(int index)
{
    if (index < 0 || index > SIZE_MAP_BYTES)
        return SIZE_MAX;
    return ((size_t)index + GRANULE_BYTES - !!index) / GRANULE_BYTES * GRANULE_BYTES;
}

/* These two correct Boehm's pacing for lists of blocks, which genc counts itself. */
EXPORT void GC_incr_bytes_allocd(UNUSED size_t bytes)
{
}

EXPORT void GC_incr_bytes_freed(UNUSED size_t bytes)
{
}

EXPORT void GC_dump_named(const char *name)
{
    struct GC_prof_stats_s stats = measure();
    GC_printf("genc%s%s: %lu cycles, a heap of %lu bytes, %lu of them free\n", name ? " " : "",
              name ? name : "", stats.gc_no, stats.heapsize_full, stats.free_bytes_full);
}

EXPORT void GC_dump(void)
{
    GC_dump_named(NULL);
}
