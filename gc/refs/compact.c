/* The note of a block's first watch is set once the block has been scanned and left white. */
#include "gc/refs/compact.h"

#include "base/check.h"
#include "base/own.h"
#include "gc/heap/arena.h"
#include "gc/heap/cards.h"
#include "gc/heap/span.h"
#include "gc/refs/fate.h"
#include "gc/refs/link.h"
#include "gc/refs/object.h"
#include "scan/stop/world.h"

#include <string.h>

enum { DESTINATION_ARENA = 0 };

/* Which spans to empty, and where to. */
struct plan {
    uint16_t *movable_counts; /* by span; 0 for one that stays */
    size_t sparse_counts[CLASS_COUNT];
    size_t room_slots[CLASS_COUNT]; /* in the span that is being filled */
};

static uint64_t moved_bytes;

void compact_begin(void)
{
    FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
        watch->note = false;
}

static bool may_move(struct block block)
{
    unsigned state = word_load_state(block.word);
    if (word_site(*block.word) >= SITE_MALLOC || block.slot_bytes > MARK_NOW_BYTES ||
        unit_of(block.start)->class_index == CLASS_LARGE || state_is_lost(state) ||
        state_is_held(state) || object_type_of(block) != OBJECT_NONE)
        return false;
    FOR_EACH_LINKED (watch, block)
        if (watch_kind_of(watch) != WATCH_HANDLE)
            return false;
    return true;
}

void compact_reach(struct block block)
{
    struct watch *first = watch_first(block);
    if (mark_is_set(block) || (watch_kind_of(first) == WATCH_HANDLE && first->note))
        return;
    if (!may_move(block)) {
        mark_block(block);
        return;
    }
    first->note = true;
    mark_contents_now(block);
}

static bool is_left_white(const struct watch *watch)
{
    return watch->note && !fate_is_marked(watch->target);
}

void compact_count_movable(void)
{
    FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
        if (is_left_white(watch))
            mark_count(block_at(watch->target));
}

/* Whether moving its white blocks empties a span that is less than half full. The program may have
 * protected the pages of a block, and a pointer from a lost block may still be used. */
static bool is_worth_emptying(size_t span, size_t movable_count)
{
    const struct unit *unit = span_unit(span);
    size_t slot_count = span_slot_count(span);
    if (2 * movable_count > slot_count ||
        (fate_plan->heap_is_altered && unit->slot_bytes >= PAGE_BYTES))
        return false;
    for (size_t slot = 0; slot < slot_count; slot++) {
        unsigned state = word_state(unit->words[slot]);
        if (word_is_block(unit->words[slot]) && (colour_is_black(state) || state_is_lost(state)))
            return false;
    }
    return true;
}

static void choose_spans(struct plan *plan)
{
    FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
        if (is_left_white(watch))
            plan->movable_counts[span_of(watch->target)]++;
    FOR_EACH_SPAN (span) {
        uint16_t *count = &plan->movable_counts[span];
        if (*count && is_worth_emptying(span, *count))
            plan->sparse_counts[span_unit(span)->class_index]++;
        else if (*count)
            *count = 0;
    }
}

/* Free slots in other spans may lie in the very ones that are being emptied. */
static bool take_slot(struct plan *plan, unsigned class_index, struct slot *slot)
{
    if (!plan->room_slots[class_index]) {
        if (!arena_open_span(DESTINATION_ARENA, class_index)) {
            plan->sparse_counts[class_index] = 0;
            return false;
        }
        plan->room_slots[class_index] = size_classes[class_index].slot_count;
    }
    plan->room_slots[class_index]--;
    return arena_take(DESTINATION_ARENA, class_index, slot, 1, 0);
}

static bool try_move(struct plan *plan, struct block block)
{
    unsigned class_index = unit_of(block.start)->class_index;
    struct slot slot;
    if (!plan->movable_counts || plan->sparse_counts[class_index] < 2 ||
        !plan->movable_counts[span_of(block.start)] || !take_slot(plan, class_index, &slot))
        return false;
    struct block copy = {(uintptr_t)slot.block, block.slot_bytes, slot.word};
    if (!watch_retarget(block, copy)) {
        arena_give(&slot, 1);
        return false;
    }
    unsigned site = word_site(*block.word);
    *copy.word = word_make(site, colour_next[word_load_state(block.word)]);
    memcpy(slot.block, (const void *)block.start, block.slot_bytes);
    if (site != SITE_ATOMIC)
        cards_set(range_pages((struct range){copy.start, copy.start + copy.slot_bytes}));
    FOR_EACH_LINKED (watch, copy)
        ((genc_handle *)watch->owner)->target = slot.block;
    GENC_ADD(moved_bytes, block.slot_bytes);
    return true;
}

/* Its contents have been scanned. */
static void blacken(struct block block)
{
    unsigned state = word_load_state(block.word);
    if (state_is_lost(state))
        mark_block(block);
    else
        word_set_state(block.word, colour_next[state]);
}

bool compact_move(void)
{
    GENC_ASSERT(world_is_stopped());
    uint64_t before_bytes = moved_bytes;
    size_t counts_bytes = heap_unit_count() * sizeof(uint16_t);
    /* While there are links, or pointers in the kernel that cannot be read, any block is pinned. */
    bool is_pinned = link_any() || fate_plan->keeps_malloc;
    struct plan plan = {.movable_counts = is_pinned ? NULL : own_map(counts_bytes)};
    if (plan.movable_counts)
        choose_spans(&plan);
    FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
        if (is_left_white(watch) && !try_move(&plan, block_at(watch->target)))
            blacken(block_at(watch->target));
    own_unmap(plan.movable_counts, counts_bytes);
    return moved_bytes != before_bytes;
}

uint64_t compact_moved_bytes(void)
{
    return GENC_LOAD(moved_bytes);
}
