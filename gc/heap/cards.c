#include "gc/heap/cards.h"

#include <string.h>

static uint8_t *card_of(uintptr_t address)
{
    return heap.cards + ((address - heap.start) >> PAGE_SHIFT);
}

void cards_set(struct range pages)
{
    memset(card_of(pages.start), 1, range_bytes(pages) >> PAGE_SHIFT);
}

struct range cards_take_run(uintptr_t from)
{
    uint8_t *end = card_of(heap_range().end);
    uint8_t *first = memchr(card_of(from), 1, (size_t)(end - card_of(from)));
    if (!first)
        return (struct range){0};
    uint8_t *clear = memchr(first, 0, (size_t)(end - first));
    size_t count = (size_t)((clear ? clear : end) - first);
    memset(first, 0, count);
    uintptr_t start = heap.start + ((size_t)(first - heap.cards) << PAGE_SHIFT);
    return (struct range){start, start + (count << PAGE_SHIFT)};
}

/* Only set cards are written, so the table of a sparse heap stays sparse. */
void cards_clear_all(void)
{
    for (uintptr_t from = heap.start; from;)
        from = cards_take_run(from).end;
}
