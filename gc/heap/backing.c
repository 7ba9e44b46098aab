#include "gc/heap/backing.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/heap.h"
#include "gc/heap/paging.h"

#include <string.h>
#include <sys/mman.h>

enum {
    REGION = UNITS_PER_HUGE_PAGE,
    /* A small heap is mapped in small steps, since under mlockall all of it is resident. */
    SMALL_HEAP_UNITS = 4 * REGION,
    SMALL_STEP_UNITS = 4,
    /* Free runs this long give up their address space, which limits and overcommit count. Shorter
     * ones would lengthen the kernel's list of mappings. */
    UNMAP_UNITS = 32 * MIB / UNIT_BYTES,
};

static void set_backing(size_t first, size_t end, unsigned backing)
{
    GENC_ASSERT(heap_pages_are_locked());
    size_t idle_count = 0;
    for (size_t unit = first; unit < end; unit++)
        idle_count += heap.unit_backing[unit] == BACKING_IDLE;
    memset(heap.unit_backing + first, (int)backing, end - first);
    size_t added_count = backing == BACKING_IDLE ? end - first : 0;
    GENC_STORE(heap.idle_bytes, heap.idle_bytes + (added_count - idle_count) * UNIT_BYTES);
}

/* The end of the run from `unit` on whose backing is in [least, most]. */
static size_t run_end(size_t unit, size_t limit, unsigned least, unsigned most)
{
    while (unit < limit && heap.unit_backing[unit] - least <= most - least)
        unit++;
    return unit;
}

/* The start of the run below `unit`, at most UNMAP_UNITS long. */
static size_t run_start(size_t unit, unsigned least, unsigned most)
{
    size_t limit = size_minus(unit, UNMAP_UNITS);
    while (unit > limit && heap.unit_backing[unit - 1] - least <= most - least)
        unit--;
    return unit;
}

static bool map_holes(size_t first, size_t end)
{
    while ((first = run_end(first, end, BACKING_CLEAN, BACKING_USED)) < end) {
        size_t hole_end = run_end(first, end, BACKING_NONE, BACKING_NONE);
        struct range hole = unit_range(first, hole_end - first);
        if (!window_map(hole))
            return false;
        sys_call(SYS_madvise, hole.start, range_bytes(hole), MADV_NOHUGEPAGE);
        set_backing(first, hole_end, BACKING_CLEAN);
    }
    return true;
}

static bool region_is_untouched(size_t first)
{
    return run_end(first, first + REGION, BACKING_NONE, BACKING_CLEAN) == first + REGION;
}

/* A long run decides for the regions that it fills, and a short one for a region that it opens. */
bool backing_map(size_t first, size_t count, unsigned site)
{
    size_t end = first + count;
    if (run_end(first, end, BACKING_IDLE, BACKING_STUCK) == end)
        return true;
    size_t step = end < SMALL_HEAP_UNITS ? SMALL_STEP_UNITS : REGION;
    if (!map_holes(first, align_up(end, step)) && !map_holes(first, end))
        return false;
    size_t region = align_down(end - 1, REGION);
    if (count < REGION) {
        if (region_is_untouched(region) && paging_predict_dense(region, REGION, PAGING_SHARED) &&
            map_holes(region, region + REGION))
            paging_set_huge(region, REGION, true);
    } else if (paging_predict_dense(first, count, site)) {
        region = align_up(first, REGION);
        paging_set_huge(region, align_down(end, REGION) - region, true);
    }
    return true;
}

struct range backing_take(size_t first, size_t count)
{
    size_t end = first + count;
    size_t low = run_end(first, end, BACKING_CLEAN, BACKING_CLEAN);
    size_t high = end;
    while (high > low && heap.unit_backing[high - 1] == BACKING_CLEAN)
        high--;
    set_backing(first, end, BACKING_USED);
    return low < high ? unit_range(low, high - low) : (struct range){0};
}

void backing_give(size_t first, size_t count)
{
    set_backing(first, first + count, BACKING_IDLE);
}

void backing_use_small_pages(size_t first, size_t count)
{
    for (size_t end = align_down(first, REGION); end < first + count; end += REGION) {
        size_t start = end;
        while (end < first + count && paging_is_huge(end))
            end += REGION;
        if (start < end)
            paging_set_huge(start, end - start, false);
        for (size_t unit = start; unit < end; unit++)
            if (heap.unit_backing[unit] == BACKING_CLEAN)
                backing_give(unit, 1);
    }
}

void backing_count_unused_parts(void)
{
    for (size_t first = 0; first < heap_unit_count(); first += REGION)
        if (paging_is_huge(first) && memchr(heap.unit_backing + first, BACKING_CLEAN, REGION))
            backing_use_small_pages(first, REGION);
}

static void note_returned(size_t first, size_t end, unsigned backing)
{
    set_backing(first, end, backing);
    for (size_t unit = first; unit < end; unit++)
        if (heap.unit_heat[unit].is_protected || heap.unit_heat[unit].may_fault)
            heap.unit_heat[unit] = (struct unit_heat){0};
}

/* No hole lies in the run, since the program may have mapped something there. */
static bool unmap(size_t first, size_t end)
{
    if (sys_failed(sys_call(SYS_munmap, unit_address(first), (end - first) * UNIT_BYTES)))
        return false;
    note_returned(first, end, BACKING_NONE);
    return true;
}

static void return_run(size_t first, size_t end)
{
    size_t limit = GENC_MIN(end + UNMAP_UNITS, heap_unit_count());
    backing_use_small_pages(first, end - first);
    size_t free_count = run_end(end, limit, BACKING_NONE, BACKING_CLEAN) -
                        run_start(first, BACKING_NONE, BACKING_CLEAN);
    if (free_count >= UNMAP_UNITS && unmap(run_start(first, BACKING_CLEAN, BACKING_CLEAN),
                                           run_end(end, limit, BACKING_CLEAN, BACKING_CLEAN)))
        return;
    if (sys_call(SYS_madvise, unit_address(first), (end - first) * UNIT_BYTES, MADV_DONTNEED) == 0)
        note_returned(first, end, BACKING_CLEAN);
    else if (!unmap(first, end)) /* as locked pages must be */
        set_backing(first, end, BACKING_STUCK);
}

static bool is_in_used_huge_page(size_t unit)
{
    return paging_is_huge(unit) &&
           memchr(heap.unit_backing + align_down(unit, REGION), BACKING_USED, REGION);
}

/* From the top down, because allocation goes from the bottom up. */
static void return_down_to(size_t goal_bytes, bool may_split)
{
    for (size_t first = heap_unit_count(); heap.idle_bytes > goal_bytes;) {
        const uint8_t *last = memrchr(heap.unit_backing, BACKING_IDLE, first);
        if (!last)
            return;
        size_t end = (size_t)(last - heap.unit_backing) + 1;
        size_t limit = size_minus(end, (heap.idle_bytes - goal_bytes - 1) / UNIT_BYTES + 1);
        limit = paging_is_huge(limit) ? align_down(limit, REGION) : limit;
        for (first = end; first > limit && heap.unit_backing[first - 1] == BACKING_IDLE; first--)
            if (!may_split && is_in_used_huge_page(first - 1))
                break;
        if (first < end)
            return_run(first, end);
        else
            first = align_down(end - 1, REGION);
    }
}

void backing_return(size_t bytes, bool may_split)
{
    size_t goal_bytes = size_minus(heap.idle_bytes, bytes);
    return_down_to(goal_bytes, false);
    if (may_split && (!goal_bytes || heap.idle_bytes > goal_bytes + bytes / 2))
        return_down_to(goal_bytes, true);
}

void backing_unmap_free(void)
{
    size_t top = heap_unit_count();
    for (size_t first = 0; first < top; first++) {
        size_t end = run_end(first, top, BACKING_CLEAN, BACKING_STUCK);
        if (first < end) {
            backing_use_small_pages(first, end - first);
            unmap(first, end);
        }
        first = end;
    }
}
