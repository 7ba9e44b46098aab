#include "scan/roots/regions.h"

#include "base/compiler.h"

bool regions_add(struct regions *regions, struct region region)
{
    return region.range.start >= region.range.end || ARRAY_PUSH(regions, region);
}

bool regions_remove(struct regions *regions, struct range range)
{
    /* Once sorted, at most one region is cut in two. */
    if (!ARRAY_RESERVE(regions, regions->count + 1))
        return false;
    regions_sort(regions);
    struct region above = {0};
    ARRAY_EACH (region, regions) {
        if (!range_bytes(range_overlap(region->range, range)))
            continue;
        above = *region;
        above.range.start = range.end;
        region->range.end = GENC_MAX(region->range.start, range.start);
    }
    return regions_add(regions, above);
}

static void sift_down(struct region *heap, size_t count, size_t parent)
{
    struct region sinking = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && heap[child + 1].range.start > heap[child].range.start;
        if (heap[child].range.start <= sinking.range.start)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = sinking;
}

/* qsort may call malloc. */
static void heap_sort(struct region *all, size_t count)
{
    for (size_t parent = count / 2; parent--;)
        sift_down(all, count, parent);
    while (count-- > 1) {
        struct region last = all[0];
        all[0] = all[count];
        all[count] = last;
        sift_down(all, count, 0);
    }
}

void regions_sort(struct regions *regions)
{
    struct region *all = regions->items;
    size_t ordered = 1;
    while (ordered < regions->count && all[ordered - 1].range.start <= all[ordered].range.start)
        ordered++;
    if (ordered < regions->count)
        heap_sort(all, regions->count);
    size_t count = 0;
    for (size_t i = 0; i < regions->count; i++) {
        struct region region = all[i];
        if (count)
            region.range.start = GENC_MAX(region.range.start, all[count - 1].range.end);
        if (region.range.start < region.range.end)
            all[count++] = region;
    }
    regions->count = count;
}

struct range regions_split(const struct regions *regions, struct range range,
                           const struct region **inside)
{
    size_t index = range_search(regions->items, regions->count, sizeof(struct region), range.start);
    const struct region *next = index < regions->count ? &regions->items[index] : NULL;
    *inside = next && next->range.start <= range.start ? next : NULL;
    if (next)
        range.end = GENC_MIN(range.end, *inside ? next->range.end : next->range.start);
    return range;
}
