/* Sizes, alignment and half-open address ranges. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define PAGE_SHIFT 12
#define PAGE_BYTES ((size_t)1 << PAGE_SHIFT)
#define HUGE_PAGE_BYTES (2 * MIB)

struct range {
    uintptr_t start, end;
};

typedef void range_visitor(struct range range, void *context);

/* `alignment` is a power of two. */
static inline uintptr_t align_down(uintptr_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

static inline size_t range_bytes(struct range range)
{
    return range.end - range.start;
}

static inline bool range_holds(struct range range, uintptr_t address)
{
    return address - range.start < range_bytes(range);
}

/* Empty, with start == end, when the two do not meet. */
static inline struct range range_overlap(struct range a, struct range b)
{
    uintptr_t start = a.start > b.start ? a.start : b.start;
    uintptr_t end = a.end < b.end ? a.end : b.end;
    return (struct range){start, end > start ? end : start};
}

/* The whole pages that `range` touches. */
static inline struct range range_pages(struct range range)
{
    return (struct range){align_down(range.start, PAGE_BYTES), align_up(range.end, PAGE_BYTES)};
}

/* Among items that each start with a range, disjoint and in address order, the index of the first
 * that ends above `address`; `count` if there is none. */
static inline size_t range_search(const void *items, size_t count, size_t item_bytes,
                                  uintptr_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (((const struct range *)((const char *)items + middle * item_bytes))->end <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* a - b, or 0 if b is the larger. */
static inline size_t size_minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* Whether a page's worth of bytes from `start` on are all zero. */
static inline bool range_page_is_zero(uintptr_t start)
{
    const char *bytes = (const char *)start;
    return !*bytes && __builtin_memcmp(bytes, bytes + 1, PAGE_BYTES - 1) == 0;
}
