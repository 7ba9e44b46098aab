#include "tools/genc/symbols/extents.h"

static int outermost_first(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    if (a->start != b->start)
        return ORDER(a->start, b->start);
    return a->end != b->end ? ORDER(b->end, a->end) : ORDER(a->rank, b->rank);
}

static const struct extent *widen_to(const struct extent *extent, uint64_t address)
{
    while (extent && extent->end <= address)
        extent = extent->enclosing;
    return extent;
}

void extents_index(extents *all)
{
    ARRAY_SORT(*all, outermost_first);
    const struct extent *previous = NULL;
    ARRAY_EACH (extent, *all) {
        extent->enclosing = widen_to(previous, extent->start);
        previous = extent;
    }
}

const struct extent *extents_find(const extents *all, uint64_t address)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? widen_to(&all->items[low - 1], address) : NULL;
}
