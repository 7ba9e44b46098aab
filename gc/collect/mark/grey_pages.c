#include "gc/collect/mark/grey_pages.h"

#include <string.h>

static struct byte_array is_grey; /* by page */

static size_t page_index(uintptr_t address)
{
    return (address - heap_range().start) >> PAGE_SHIFT;
}

void grey_pages_absorb(struct work_stack *stack, size_t first)
{
    if (!ARRAY_RESIZE(&is_grey, page_index(heap_range().end)))
        return;
    struct work *kept = stack->buffer.items + first;
    for (const struct work *work = kept; work < stack->top; work++) {
        if (work->bytes > PAGE_BYTES) {
            *kept++ = *work;
        } else {
            is_grey.items[page_index(work->start)] = true;
            is_grey.items[page_index(work->start + work->bytes - 1)] = true;
        }
    }
    stack->top = kept;
}

/* The address of the first page from `address` on that is grey, or is not. */
static uintptr_t find(uintptr_t address, bool wants_grey)
{
    size_t first = page_index(address);
    const char *found = memchr(is_grey.items + first, wants_grey, is_grey.count - first);
    size_t index = found ? (size_t)(found - is_grey.items) : is_grey.count;
    return heap_range().start + (index << PAGE_SHIFT);
}

void grey_pages_push(struct marker *marker)
{
    if (!is_grey.count)
        return;
    for (uintptr_t start, end = heap_range().start;
         page_index(start = find(end, true)) < is_grey.count;) {
        end = find(start, false);
        marker_push(marker, (struct work){start, (end - start) | WORK_RESCAN});
    }
    grey_pages_forget();
}

void grey_pages_forget(void)
{
    ARRAY_RELEASE(&is_grey);
}
