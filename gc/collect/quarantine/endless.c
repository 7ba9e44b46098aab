#include "gc/collect/quarantine/endless.h"

#include "gc/collect/mark/mark.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/origins/origins.h"

enum {
    LINK_PLACES = 16,      /* the words of a block among which its link is looked for */
    UNPROVEN_STEPS = 4096, /* in a row, after which it is some other list */
};

static bool link_at(struct block block, size_t place, struct block *next)
{
    uint64_t value = 0;
    return 8 * place < block.slot_bytes && surroundings_read(block, 8 * place, 8, &value) &&
           block_find(value, next) && next->start != block.start;
}

static bool is_convicted(struct block block)
{
    const struct origin *origin =
        origin_find(word_site(*block.word), unit_of(block.start)->class_index);
    return origin && !origin_is_spared(origin);
}

/* The link is where it was in the last item. Up to the first, it is any that leads on. */
static bool step(struct block *block, size_t *place, bool is_item)
{
    struct block next;
    for (size_t other = 0; !is_item && other < LINK_PLACES; other++)
        if (link_at(*block, other, &next) && !mark_is_set(next) &&
            (word_site(*next.word) == word_site(*block->word) || is_convicted(next))) {
            *place = other;
            break;
        }
    if (!link_at(*block, *place, &next))
        return false;
    *block = next;
    return true;
}

bool endless_list_follows(struct block head, size_t bytes)
{
    size_t place = 0;
    size_t item_bytes = 0;
    struct block block = head;
    uintptr_t seen = 0; /* a ring comes back to where it was after a power of two of steps */
    for (size_t count = 1, unproven_count = 0; !mark_is_set(block); count++) {
        bool is_item = is_convicted(block);
        if (block.start == seen ||
            (unproven_count = is_item ? 0 : unproven_count + 1) > UNPROVEN_STEPS)
            return false;
        seen = count & (count - 1) ? seen : block.start;
        if (!step(&block, &place, is_item && item_bytes))
            return false;
        item_bytes += is_item ? block.slot_bytes : 0;
    }
    return item_bytes > bytes && !state_is_held(word_load_state(block.word));
}
