#include "gc/heap/span.h"

#include "base/check.h"
#include "base/sys.h"
#include "gc/heap/pages.h"

#include <string.h>
#include <sys/mman.h>

/* An address in the tail that no slot covers needs a word too. */
static size_t word_count(unsigned class_index)
{
    const struct size_class *class = &size_classes[class_index];
    if (class_index == CLASS_LARGE)
        return 1;
    return (class->unit_count * UNIT_BYTES + class->slot_bytes - 1) / class->slot_bytes;
}

static size_t span_new(struct unit unit, size_t unit_count, size_t alignment_bytes,
                       struct range *dirty)
{
    unit.words = words_take(word_count(unit.class_index));
    if (!unit.words)
        return 0;
    size_t span = pages_take(unit_count, alignment_bytes, unit.slot_bytes, dirty);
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
    return span_new(unit, class->unit_count, UNIT_BYTES, &dirty);
}

size_t span_new_large(size_t unit_count, size_t alignment_bytes, struct range *dirty)
{
    struct unit unit = {.slot_bytes = unit_count << UNIT_SHIFT};
    return span_new(unit, unit_count, alignment_bytes, dirty);
}

void span_delete(size_t span)
{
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
void span_prepare_refill(size_t span)
{
    bool *may_fault = &heap.unit_heat[span].may_fault;
    if (!GENC_LOAD(*may_fault) || heap.units[span].slot_bytes >= PAGE_BYTES)
        return;
    GENC_STORE(*may_fault, false);
    sys_call(SYS_madvise, unit_address(span), UNIT_BYTES, MADV_POPULATE_WRITE);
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
