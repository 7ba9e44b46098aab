#include "gc/heap/backing.h"

#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/heap.h"
#include "gc/heap/paging.h"
#include "gc/heap/word_arrays.h"

#include <string.h>
#include <sys/mman.h>

#define KEEP_MIN_BYTES (16 * MIB)
#define TICK_NS (250 * NS_PER_MS)
#define PATIENT_TICK_NS (4 * TICK_NS)
/* Free runs this long give up their address space, which limits and overcommit count. */
#define UNMAP_UNITS (32 * MIB / UNIT_BYTES)
/* How much is given back between looks at a deadline. */
#define PIECE_UNITS (4 * UNITS_PER_HUGE_PAGE)

static size_t idle_bytes;
static size_t keep_bytes = KEEP_MIN_BYTES;
static size_t purged_lately_bytes;
static bool has_regret; /* since the last tick */
static uint64_t tick_ns;
static uint64_t deadline_ns = UINT64_MAX; /* of the trim that is under way */

/* Memory is mapped and unmapped in whole huge pages. */
bool backing_map(size_t first, size_t count, size_t slot_bytes)
{
    size_t end = first + count;
    for (size_t index = align_down(first, UNITS_PER_HUGE_PAGE); index < end;) {
        size_t hole = index;
        while (index < end && heap.unit_backing[index] == BACKING_NONE)
            index += UNITS_PER_HUGE_PAGE;
        if (index == hole) {
            index += UNITS_PER_HUGE_PAGE;
            continue;
        }
        struct range range = unit_range(hole, index - hole);
        if (!window_map(range))
            return false;
        paging_prepare(range, slot_bytes);
        memset(heap.unit_backing + hole, BACKING_CLEAN, index - hole);
    }
    return true;
}

struct range backing_take(size_t first, size_t count)
{
    struct range dirty = {0};
    size_t clean_bytes = count * UNIT_BYTES;
    for (size_t index = first; index < first + count; index++) {
        if (heap.unit_backing[index] >= BACKING_DIRTY) {
            dirty.start = dirty.start ? dirty.start : unit_address(index);
            dirty.end = unit_address(index + 1);
            idle_bytes -= UNIT_BYTES;
            clean_bytes -= UNIT_BYTES;
        }
        heap.unit_backing[index] = BACKING_DIRTY;
    }
    /* Memory that is needed again soon after it was given back should have been kept. The next
     * swing may be wider or slower, so there is a margin for both. */
    size_t regret_bytes = GENC_MIN(clean_bytes, purged_lately_bytes);
    purged_lately_bytes -= regret_bytes;
    keep_bytes += 2 * regret_bytes;
    has_regret |= regret_bytes > 0;
    return dirty;
}

void backing_give(size_t count)
{
    idle_bytes += count * UNIT_BYTES;
}

static void purge_run(size_t first, size_t count, bool unmap)
{
    size_t dirty_count = 0;
    for (size_t index = first; index < first + count; index++)
        dirty_count += heap.unit_backing[index] >= BACKING_DIRTY;
    struct range range = unit_range(first, count);
    long result =
        sys_call(unmap ? SYS_munmap : SYS_madvise, range.start, range_bytes(range), MADV_DONTNEED);
    if (sys_failed(result))
        return; /* locked pages, or too many mappings */
    memset(heap.unit_backing + first, unmap ? BACKING_NONE : BACKING_CLEAN, count);
    memset(heap.unit_heat + first, 0, count * sizeof *heap.unit_heat);
    idle_bytes -= dirty_count * UNIT_BYTES;
    purged_lately_bytes += dirty_count * UNIT_BYTES;
}

static bool is_late(void)
{
    return deadline_ns != UINT64_MAX && sys_now_ns() >= deadline_ns;
}

/* Purges aligned runs of free units whose backing is at least `backing`, from the top down,
 * because allocation goes from the bottom up. */
static void purge(unsigned backing, size_t alignment_units, size_t unmap_units, size_t goal_bytes)
{
    for (size_t index = heap_unit_count(); index > 0; index--) {
        size_t end = index;
        while (index > 0 && heap.unit_is_free[index - 1] && heap.unit_backing[index - 1] >= backing)
            index--;
        size_t first = align_up(index, alignment_units);
        end = align_down(end, alignment_units);
        size_t excess_units =
            align_up(size_minus(idle_bytes, goal_bytes) / UNIT_BYTES + 1, alignment_units);
        if (goal_bytes && end > first + excess_units)
            first = end - excess_units;
        for (; deadline_ns != UINT64_MAX && end > first + PIECE_UNITS && !is_late();
             end -= PIECE_UNITS)
            purge_run(end - PIECE_UNITS, PIECE_UNITS, false);
        if (first < end && !is_late())
            purge_run(first, end - first, end - first >= unmap_units);
        if (index == 0 || idle_bytes < goal_bytes || is_late())
            break;
    }
}

static void tick(void)
{
    size_t before_bytes = idle_bytes;
    purge(BACKING_STALE, UNITS_PER_HUGE_PAGE, UNMAP_UNITS, 0);
    /* Splitting huge pages slows the program, so scraps go only when they add up. */
    if (idle_bytes > heap.span_bytes / 8 + HUGE_PAGE_BYTES)
        purge(BACKING_STALE, 1, SIZE_MAX, heap.span_bytes / 8);
    size_t purged_bytes = before_bytes - idle_bytes;
    if (purged_bytes)
        words_purge();
    keep_bytes =
        keep_bytes > KEEP_MIN_BYTES + purged_bytes ? keep_bytes - purged_bytes : KEEP_MIN_BYTES;
    purged_lately_bytes /= 2;
    for (size_t index = 0; index < heap_unit_count(); index++)
        if (heap.unit_is_free[index] && heap.unit_backing[index] == BACKING_DIRTY)
            heap.unit_backing[index] = BACKING_STALE;
}

static void trim(void)
{
    static unsigned calls;
    static size_t stuck_bytes; /* what the last purge could not give back */
    if (idle_bytes < HUGE_PAGE_BYTES / 2)
        return;
    stuck_bytes = GENC_MIN(stuck_bytes, idle_bytes);
    if (idle_bytes > GENC_MAX(keep_bytes, stuck_bytes) + KEEP_MIN_BYTES) {
        purge(BACKING_DIRTY, UNITS_PER_HUGE_PAGE, UNMAP_UNITS, keep_bytes);
        if (idle_bytes > keep_bytes + heap.span_bytes / 2)
            purge(BACKING_DIRTY, 1, SIZE_MAX, keep_bytes);
        stuck_bytes = is_late() ? stuck_bytes : idle_bytes;
    }
    /* The clock is read rarely while calls come quickly. */
    static uint64_t checked_ns;
    if (calls > 0) {
        calls--;
        return;
    }
    uint64_t now_ns = sys_now_ns();
    calls = now_ns - checked_ns < NS_PER_MS ? 15 : 0;
    checked_ns = now_ns;
    if (now_ns - tick_ns >= (has_regret ? PATIENT_TICK_NS : TICK_NS)) {
        has_regret = false;
        tick_ns = now_ns;
        tick();
    }
}

void backing_expect(size_t bytes)
{
    keep_bytes = GENC_MAX(keep_bytes, bytes);
}

void backing_trim(uint64_t until_ns)
{
    deadline_ns = until_ns;
    trim();
    deadline_ns = UINT64_MAX;
}

size_t backing_purge(bool unmap)
{
    size_t before_bytes = idle_bytes;
    if (unmap)
        purge(BACKING_CLEAN, UNITS_PER_HUGE_PAGE, 0, 0);
    purge(BACKING_DIRTY, 1, SIZE_MAX, 0);
    words_purge();
    if (idle_bytes < before_bytes)
        words_purge_small();
    keep_bytes = KEEP_MIN_BYTES;
    purged_lately_bytes = 0;
    has_regret = false;
    return before_bytes - idle_bytes;
}

size_t backing_idle_bytes(void)
{
    return GENC_LOAD(idle_bytes);
}
