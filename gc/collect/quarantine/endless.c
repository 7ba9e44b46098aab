#include "gc/collect/quarantine/endless.h"

#include "gc/collect/mark/mark.h"
#include "gc/collect/names/surroundings.h"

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

struct origin *endless_list_origin(struct block head, size_t bytes)
{
    size_t place = 0;
    size_t list_bytes = 0;
    bool has_grown = false;
    struct block last = head;
    uintptr_t seen = 0; /* a ring comes back to where it was after a power of two of steps */
    struct block block = head;
    for (size_t count = 1; !mark_is_set(block); count++) {
        if (block.start == seen)
            return NULL;
        seen = count & (count - 1) ? seen : block.start;
        has_grown |= word_is_quarantined(*last.word) && !word_is_quarantined(*block.word);
        list_bytes += block.slot_bytes;
        last = block;
        if (!step(&block, &place, count > HEAD_STEPS))
            return NULL;
    }
    bool ends_in_use = !state_is_held(word_load_state(block.word));
    return list_bytes > bytes && has_grown && ends_in_use ? origin_of(last) : NULL;
}
