#include "gc/refs/area.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/window.h"

#include <sys/mman.h>

#define SMALL_STEP_BYTES (64 * KIB)

uintptr_t area_base;
size_t area_mapped_bytes[AREA_COUNT];

static bool is_huge[AREA_COUNT];

static size_t rounded(size_t bytes)
{
    return align_up(bytes, bytes <= HUGE_PAGE_BYTES / 4 ? SMALL_STEP_BYTES : HUGE_PAGE_BYTES);
}

static struct range part_of(unsigned area, size_t from_bytes, size_t to_bytes)
{
    uintptr_t start = (uintptr_t)area_start(area);
    return (struct range){start + from_bytes, start + to_bytes};
}

static bool advise(struct range range, int advice)
{
    return !sys_failed(sys_call(SYS_madvise, range.start, range_bytes(range), advice));
}

bool area_grow(unsigned area, size_t bytes)
{
    area_base = window_part(WINDOW_REFS).start;
    size_t limit_bytes = area == AREA_HEADS ? WINDOW_PART_BYTES - area * AREA_BYTES : AREA_BYTES;
    struct range added = part_of(area, area_mapped_bytes[area], rounded(bytes));
    if (bytes > limit_bytes || !window_map(added))
        return false;
    area_mapped_bytes[area] = rounded(bytes);
    bool is_dense = area != AREA_HEADS && bytes > HUGE_PAGE_BYTES;
    if (options.huge_pages && (is_dense || is_huge[area]))
        advise(added, MADV_HUGEPAGE);
    return true;
}

void area_shrink(unsigned area, size_t bytes)
{
    size_t needed_bytes = align_up(bytes + 1, SMALL_STEP_BYTES);
    if (rounded(needed_bytes + needed_bytes / 2) >= area_mapped_bytes[area])
        return;
    window_unmap(part_of(area, needed_bytes, area_mapped_bytes[area]));
    area_mapped_bytes[area] = needed_bytes;
}

bool area_erase(unsigned area)
{
    struct range all = part_of(area, 0, area_mapped_bytes[area]);
    is_huge[area] = false;
    advise(all, MADV_NOHUGEPAGE);
    return advise(all, MADV_DONTNEED);
}

void area_use_huge_pages(unsigned area)
{
    is_huge[area] = true;
}
