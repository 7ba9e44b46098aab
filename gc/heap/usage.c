#include "gc/heap/usage.h"

#include "base/sys.h"
#include "gc/heap/backing.h"
#include "gc/heap/tlab.h"
#include "gc/heap/word_arrays.h"
#include "scan/os/seccomp.h"

enum { UNIT_PAGES = UNIT_BYTES / PAGE_BYTES };

static bool is_large(size_t unit)
{
    return GENC_LOAD(heap.units[unit].start) && heap.units[unit].class_index == CLASS_LARGE;
}

static size_t estimated_pages(size_t unit)
{
    unsigned backing = GENC_LOAD(heap.unit_backing[unit]);
    if (backing != BACKING_USED || is_large(unit))
        return backing > BACKING_CLEAN ? UNIT_PAGES : 0;
    return UNIT_PAGES - (size_t)__builtin_popcount(GENC_LOAD(heap.spans[unit].returned_pages));
}

/* Adds up a region's resident pages, by whether they are a large block's. mincore fails at a hole.
 */
static void count_region(size_t first, bool may_measure, size_t page_counts[2])
{
    uint8_t pages[UNITS_PER_HUGE_PAGE][UNIT_PAGES] = {0};
    bool measured =
        may_measure && sys_call(SYS_mincore, unit_address(first), HUGE_PAGE_BYTES, pages) == 0;
    for (size_t i = !first; i < UNITS_PER_HUGE_PAGE; i++) {
        size_t unit = first + i;
        if (GENC_LOAD(heap.unit_backing[unit]) == BACKING_NONE)
            continue;
        size_t *count = &page_counts[is_large(unit)];
        if (measured ||
            (may_measure && sys_call(SYS_mincore, unit_address(unit), UNIT_BYTES, pages[i]) == 0)) {
            for (size_t page = 0; page < UNIT_PAGES; page++)
                *count += pages[i][page] & 1;
        } else {
            *count += estimated_pages(unit);
        }
    }
}

struct heap_usage heap_usage(void)
{
    size_t unit_count = __atomic_load_n(&heap.bytes, __ATOMIC_ACQUIRE) >> UNIT_SHIFT;
    bool may_measure = seccomp_allows(SYS_mincore, (long)heap.start);
    size_t page_counts[2] = {0};
    size_t large_bytes = 0;
    for (size_t unit = 0; unit < unit_count; unit++) {
        if (unit % UNITS_PER_HUGE_PAGE == 0)
            count_region(unit, may_measure, page_counts);
        large_bytes += is_large(unit) ? UNIT_BYTES : 0;
    }
    size_t other_bytes = page_counts[false] * PAGE_BYTES;
    size_t slot_bytes = GENC_MIN(size_minus(heap_used_bytes(), large_bytes), other_bytes);
    size_t cache_bytes = GENC_MIN(tlab_cached_bytes(), slot_bytes);
    return (struct heap_usage){
        .resident_bytes = other_bytes + page_counts[true] * PAGE_BYTES,
        .block_bytes = slot_bytes - cache_bytes + page_counts[true] * PAGE_BYTES,
        .cache_bytes = cache_bytes,
        .free_bytes = other_bytes - slot_bytes,
        .table_bytes =
            words_resident_bytes() + unit_count * (sizeof(struct unit) + sizeof(struct span))};
}
