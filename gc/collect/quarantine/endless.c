#include "gc/collect/quarantine/endless.h"

#include "gc/collect/mark/colour.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/names/surroundings.h"
#include "gc/heap/span.h"

enum {
    LINK_PLACES = 16, /* the words of a block among which its link is looked for */
    HEAD_STEPS = 4,   /* that may lead to the first item */
};

static bool link_at(struct block block, size_t place, struct block *next)
{
    uint64_t value = 0;
    return 8 * place < block.slot_bytes && surroundings_read(block, 8 * place, 8, &value) &&
           block_find(value, next) && next->start != block.start;
}

/* The link is where it was in the last item. Up to the first, it is any that leads on. */
static bool step(struct block *block, size_t *place, bool is_item)
{
    struct block next;
    for (size_t other = 0; !is_item && other < LINK_PLACES; other++)
        if (link_at(*block, other, &next) && !mark_is_set(next)) {
            *place = other;
            if (unit_of(next.start)->class_index == unit_of(block->start)->class_index)
                break;
        }
    if (!link_at(*block, *place, &next))
        return false;
    *block = next;
    return true;
}

static struct origin *origin_of(struct block block)
{
    return origin_get(word_site(*block.word), unit_of(block.start)->class_index);
}

/* In an earlier cycle. */
static bool was_unreached(struct block block)
{
    return word_is_quarantined(*block.word) || state_is_doubted(word_state(*block.word));
}

/* Whether a marked block was made since the last cycle. If marking promotes at once, only its span
 * tells. */
static bool is_recent(struct block block)
{
    return (word_load_state(block.word) & ~STATE_WATCHED) == colour_next[STATE_NEW] &&
           span_flag(span_of(block.start)) == SPAN_YOUNG;
}

struct walk {
    struct block last, end; /* the last unmarked block, and the marked one that it leads to */
    size_t count, bytes, place;
    uintptr_t seen;
    bool has_lost_more, ends_in_use;
};

/* Counts the block, unless a ring has come back to where it was after a power of two of steps. */
static bool enter(struct walk *walk, struct block block)
{
    if (block.start == walk->seen)
        return false;
    walk->count++;
    walk->seen = walk->count & (walk->count - 1) ? walk->seen : block.start;
    return true;
}

static struct walk walk_from(struct block block, size_t most_count)
{
    struct walk walk = {.last = block};
    while (!mark_is_set(block)) {
        if (walk.count == most_count || !enter(&walk, block))
            return walk;
        walk.has_lost_more |= was_unreached(walk.last) && !was_unreached(block);
        walk.bytes += block.slot_bytes;
        walk.last = block;
        if (!step(&block, &walk.place, walk.count > HEAD_STEPS))
            return walk;
    }
    walk.end = block;
    walk.ends_in_use = !state_is_held(word_load_state(block.word));
    return walk;
}

/* A pointer that moves along a hidden list loses more of it too, but meets no new item. */
static bool is_endless(struct walk walk)
{
    if (!walk.has_lost_more || !walk.ends_in_use)
        return false;
    for (struct block item = walk.end; !is_recent(item);)
        if (!enter(&walk, item) || !step(&item, &walk.place, true))
            return false;
    return true;
}

struct origin *endless_list_origin(struct block head, size_t bytes)
{
    struct walk walk = walk_from(head, SIZE_MAX);
    return walk.bytes > bytes && is_endless(walk) ? origin_of(walk.last) : NULL;
}

/* Items that were made in turn mostly share a span. */
static bool has_predecessor(struct block item, size_t place)
{
    size_t span = span_of(item.start);
    for (size_t slot = 0; slot < span_slot_count(span); slot++) {
        struct block other = unit_block(span_unit(span), slot);
        struct block next;
        if (word_is_block(*other.word) && !mark_is_set(other) && link_at(other, place, &next) &&
            next.start == item.start)
            return true;
    }
    return false;
}

bool endless_count_list(struct block head, size_t *count)
{
    const size_t least_count = 2 * (size_t)HEAD_STEPS;
    struct walk walk = walk_from(head, least_count);
    *count = 0;
    if (walk.count < least_count || has_predecessor(head, walk.place))
        return true;
    walk = walk_from(head, SIZE_MAX);
    *count = walk.count;
    return !is_endless(walk);
}
