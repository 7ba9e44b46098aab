/* Making, destroying and walking spans. A span is named by the index of its first unit. */
#pragma once

#include "base/cpu.h"
#include "gc/heap/class.h"
#include "gc/heap/heap.h"
#include "gc/heap/word_arrays.h"

/* Pages lock held. A span with every slot free, flagged young, or 0. `dirty` is as in pages_take.
 */
size_t span_new_small(unsigned class_index);
size_t span_new_large(size_t unit_count, size_t alignment_bytes, unsigned site,
                      struct range *dirty);
void span_delete(size_t span);

/* Pages lock held. Points the units of a large block's span at its new length. */
void span_set_large_length(size_t span, size_t unit_count);

/* Arena's lock held. Slots are about to be taken from the span. Its pages' faults are taken in one
 * system call if the collector has protected them, or if they are absent and `will_fill`. */
void span_prepare_refill(size_t span, bool will_fill);

/* Arena's lock held. Returns to the kernel the pages that hold only free slots, and tells how much
 * that was. */
size_t span_return_pages(size_t span);

/* Free slots, less the pages that have been returned. */
size_t span_loose_bytes(size_t span);

static inline size_t span_of(uintptr_t address)
{
    return unit_index(unit_of(address)->start);
}

/* Whether a span starts at this unit. */
static inline bool span_exists(size_t unit)
{
    return GENC_LOAD(heap.units[unit].start) == unit_address(unit);
}

static inline const struct unit *span_unit(size_t span)
{
    return &heap.units[span];
}

static inline struct span_facts *span_facts(size_t span)
{
    return &heap.spans[span].facts;
}

/* For any address in the heap. All false where there is no span. */
static inline const struct span_facts *span_facts_at(uintptr_t address)
{
    return span_facts(unit_of(address)->start ? span_of(address) : 0);
}

static inline unsigned span_flag(size_t span)
{
    return GENC_LOAD(heap.span_flags[span]);
}

static inline void span_set_flag(size_t span, unsigned flag)
{
    GENC_STORE(heap.span_flags[span], (uint8_t)flag);
}

/* Does nothing if another thread has changed the flag from `expected`. */
static inline void span_replace_flag(size_t span, uint8_t expected, uint8_t flag)
{
    __atomic_compare_exchange_n(&heap.span_flags[span], &expected, flag, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static inline size_t span_slot_count(size_t span)
{
    unsigned class_index = heap.units[span].class_index;
    return class_index == CLASS_LARGE ? 1 : size_classes[class_index].slot_count;
}

static inline size_t span_unit_count(size_t span)
{
    const struct unit *unit = &heap.units[span];
    return unit->class_index == CLASS_LARGE ? unit->slot_bytes >> UNIT_SHIFT
                                            : size_classes[unit->class_index].unit_count;
}

/* The first span that starts at or after `unit`, or 0. Pages lock held, or world stopped. */
size_t span_next(size_t unit);

/* Likewise, among the spans that are not SPAN_QUIET. */
size_t span_next_flagged(size_t unit);

#define FOR_EACH_SPAN(span) for (size_t span = span_next(0); (span); (span) = span_next((span) + 1))

typedef void block_visitor(struct block block, void *context);

/* Visits every block of the heap in address order. World stopped. */
void span_each_block(block_visitor *visit, void *context);

/* Checks that the heap's tables and totals agree with each other and the words. World stopped. */
void span_verify_all(void);

/* Bit i is set when (group[i] & mask) == value. */
GENC_INLINE uint32_t group_match(const slot_word *group, slot_word mask, slot_word value)
{
    return cpu_match_words(group, mask, value) | cpu_match_words(group + 16, mask, value) << 16;
}

/* Bit i is set when slot `first + i` is one of `slot_count`. */
static inline uint32_t group_slots(size_t first, size_t slot_count)
{
    return slot_count - first >= WORD_GROUP ? UINT32_MAX : (1U << (slot_count - first)) - 1;
}

/* Takes from `rest` the slots whose word equals that of the lowest, and returns them. Neighbours
 * mostly share their history, so a group seldom has more than two or three different words. */
GENC_INLINE uint32_t group_take_alike(const slot_word *group, uint32_t *rest, slot_word *word)
{
    *word = GENC_LOAD(group[__builtin_ctz(*rest)]);
    uint32_t alike = group_match(group, UINT32_MAX, *word) & *rest;
    *rest &= ~alike;
    return alike;
}

#define FOR_EACH_BIT(bit, mask)                                                                    \
    for (uint32_t bits_left = (mask), bit;                                                         \
         bits_left && ((bit) = (uint32_t)__builtin_ctz(bits_left), true);                          \
         bits_left &= bits_left - 1)
