#include "gc/heap/span.h"

#include "base/check.h"
#include "base/sys.h"
#include "gc/heap/backing.h"
#include "gc/heap/pages.h"
#include "gc/heap/paging.h"

#include <string.h>
#include <sys/mman.h>

_Static_assert(UNIT_BYTES / PAGE_BYTES == 16, "returned_pages has a bit for each page");

/* An address in the tail that no slot covers needs a word too. */
static size_t word_count(unsigned class_index)
{
    const struct size_class *class = &size_classes[class_index];
    if (class_index == CLASS_LARGE)
        return 1;
    return (class->unit_count * UNIT_BYTES + class->slot_bytes - 1) / class->slot_bytes;
}

static size_t span_new(struct unit unit, size_t unit_count, size_t alignment_bytes, unsigned site,
                       struct range *dirty)
{
    unit.words = words_take(word_count(unit.class_index));
    if (!unit.words)
        return 0;
    size_t span = pages_take(unit_count, alignment_bytes, site, dirty);
    if (!span) {
        words_give(unit.words, word_count(unit.class_index));
        return 0;
    }
    unit.start = unit_address(span);
    for (size_t index = span; index < span + unit_count; index++)
        heap.units[index] = unit;
    heap.spans[span] = (struct span){.free_count = size_classes[unit.class_index].slot_count};
    heap.span_flags[span] = SPAN_YOUNG;
    return span;
}

size_t span_new_small(unsigned class_index)
{
    const struct size_class *class = &size_classes[class_index];
    struct unit unit = {.reciprocal = UINT64_MAX / class->slot_bytes + 1,
                        .class_index = (uint8_t)class_index,
                        .slot_bytes = class->slot_bytes};
    struct range dirty;
    size_t span = span_new(unit, class->unit_count, UNIT_BYTES, PAGING_SHARED, &dirty);
    if (span && !dirty.start && !paging_is_huge(span))
        heap.spans[span].returned_pages = UINT16_MAX;
    return span;
}

size_t span_new_large(size_t unit_count, size_t alignment_bytes, unsigned site, struct range *dirty)
{
    struct unit unit = {.slot_bytes = unit_count << UNIT_SHIFT};
    return span_new(unit, unit_count, alignment_bytes, site, dirty);
}

void span_delete(size_t span)
{
    GENC_ASSERT(heap_pages_are_locked());
    size_t unit_count = span_unit_count(span);
    words_give(heap.units[span].words, word_count(heap.units[span].class_index));
    heap_clear_units(span, unit_count);
    heap.span_flags[span] = SPAN_QUIET;
    pages_give(span, unit_count);
}

void span_set_large_length(size_t span, size_t unit_count)
{
    struct unit unit = heap.units[span];
    unit.slot_bytes = unit_count << UNIT_SHIFT;
    for (size_t index = span; index < span + unit_count; index++)
        heap.units[index] = unit;
}

/* The program may have mapped something of its own over a slot that holds a whole page. */
void span_prepare_refill(size_t span, bool will_fill)
{
    bool *may_fault = &heap.unit_heat[span].may_fault;
    bool faults = GENC_LOAD(*may_fault) || (will_fill && heap.spans[span].returned_pages);
    for (size_t unit = span; unit < span + span_unit_count(span); unit++)
        heap.spans[unit].returned_pages = 0;
    if (!faults || heap.units[span].slot_bytes >= PAGE_BYTES)
        return;
    GENC_STORE(*may_fault, false);
    sys_call(SYS_madvise, unit_address(span), UNIT_BYTES, MADV_POPULATE_WRITE);
}

/* A word changes from or to free only under the arena's lock. */
static bool page_is_free(const struct unit *unit, uintptr_t page)
{
    size_t last = unit_slot(unit, page + PAGE_BYTES - 1);
    for (size_t slot = unit_slot(unit, page); slot <= last; slot++)
        if (word_site(GENC_LOAD(unit->words[slot])) != SITE_FREE)
            return false;
    return true;
}

static size_t return_unit_pages(size_t unit)
{
    uint16_t *returned = &heap.spans[unit].returned_pages;
    uint32_t free = *returned;
    FOR_EACH_BIT (page, (uint16_t) ~*returned)
        free |= (uint32_t)page_is_free(&heap.units[unit], unit_address(unit) + page * PAGE_BYTES)
                << page;
    uint32_t added = free & ~*returned;
    if (!added)
        return 0;
    pages_lock();
    backing_use_small_pages(unit, 1);
    pages_unlock();
    for (uint32_t rest = added; rest;) {
        unsigned first = (unsigned)__builtin_ctz(rest);
        unsigned count = (unsigned)__builtin_ctz(~(free >> first));
        if (sys_call(SYS_madvise, unit_address(unit) + first * PAGE_BYTES, count * PAGE_BYTES,
                     MADV_DONTNEED) != 0)
            return 0;
        rest &= UINT32_MAX << (first + count);
    }
    *returned = (uint16_t)free;
    return (size_t)__builtin_popcount(added) * PAGE_BYTES;
}

size_t span_return_pages(size_t span)
{
    size_t bytes = 0;
    for (size_t unit = span; unit < span + span_unit_count(span); unit++)
        bytes += return_unit_pages(unit);
    return bytes;
}

size_t span_loose_bytes(size_t span)
{
    size_t bytes = heap.spans[span].free_count * (size_t)heap.units[span].slot_bytes;
    for (size_t unit = span; unit < span + span_unit_count(span); unit++)
        if (heap.spans[unit].returned_pages)
            bytes = size_minus(bytes, (size_t)__builtin_popcount(heap.spans[unit].returned_pages) *
                                          PAGE_BYTES);
    return bytes;
}

size_t span_next(size_t unit)
{
    while (unit < heap_unit_count()) {
        if (!heap.units[unit].start) {
            unit++;
            continue;
        }
        size_t span = unit_index(heap.units[unit].start);
        if (span == unit)
            return span;
        unit = span + span_unit_count(span);
    }
    return 0;
}

size_t span_next_flagged(size_t unit)
{
    size_t unit_count = heap_unit_count(); /* a multiple of eight */
    while (unit < unit_count) {
        uint64_t flags;
        memcpy(&flags, heap.span_flags + align_down(unit, 8), sizeof flags);
        flags >>= unit % 8 * 8;
        if (flags)
            return unit + (size_t)__builtin_ctzl(flags) / 8;
        unit = align_down(unit, 8) + 8;
    }
    return 0;
}

void span_each_block(block_visitor *visit, void *context)
{
    FOR_EACH_SPAN (span) {
        const struct unit *unit = &heap.units[span];
        size_t slot_count = span_slot_count(span);
        for (size_t slot = 0; slot < slot_count; slot++)
            if (word_is_block(unit->words[slot]))
                visit(unit_block(unit, slot), context);
    }
}

void span_verify_all(void)
{
    size_t unit_count = 0;
    size_t used_bytes = 0;
    FOR_EACH_SPAN (span) {
        const struct unit *unit = &heap.units[span];
        for (size_t index = span; index < span + span_unit_count(span); index++)
            GENC_CHECK(!heap.unit_is_free[index] && heap.units[index].words == unit->words &&
                       heap.units[index].slot_bytes == unit->slot_bytes);
        size_t free_count = 0;
        for (size_t slot = span_slot_count(span); slot-- > 0;)
            free_count += word_site(unit->words[slot]) == SITE_FREE;
        GENC_CHECK(free_count == heap.spans[span].free_count);
        unit_count += span_unit_count(span);
        used_bytes += (span_slot_count(span) - free_count) * (size_t)unit->slot_bytes;
    }
    GENC_CHECK(unit_count << UNIT_SHIFT == heap.span_bytes);
    GENC_CHECK(used_bytes == heap_used_bytes());
    for (size_t index = 1; index < heap_unit_count(); index++)
        GENC_CHECK(heap.unit_is_free[index] == !heap.units[index].start);
}
