#include "gc/collect/names/surroundings.h"

enum { REACH_BYTES = 64, OWN_BYTES = 8, SLOTS_EACH_WAY = 4, ALIKE_COUNT = 2, PADDING_COUNT = 2 };

static size_t count_alike(const struct view *view, uintptr_t pair, size_t distance,
                          uint64_t constant)
{
    return (view_load(view, pair + distance, 2) == constant) +
           (view_load(view, pair - distance, 2) == constant);
}

enum surroundings surroundings_of(const struct view *view, uintptr_t pair)
{
    size_t slot_bytes = heap_holds(pair) ? unit_of(pair)->slot_bytes : 0;
    uintptr_t page = align_down(pair, PAGE_BYTES);
    const struct view whole_page = {page, (const void *)page, PAGE_BYTES};
    bool is_small = slot_bytes - 1 < PAGE_BYTES - 1;
    if (is_small || !view)
        view = &whole_page;

    uint64_t constant = view_load(view, pair, 2);
    size_t alike_count = 0;
    for (size_t step = 4; step <= REACH_BYTES && alike_count < ALIKE_COUNT; step += 4)
        alike_count += count_alike(view, pair, step, constant);
    for (size_t count = 1; is_small && count <= SLOTS_EACH_WAY && alike_count < ALIKE_COUNT;
         count++)
        alike_count += count * slot_bytes > REACH_BYTES
                           ? count_alike(view, pair, count * slot_bytes, constant)
                           : 0;
    if (alike_count >= ALIKE_COUNT)
        return SURROUNDINGS_ALIKE;

    /* What little there is of a short view says nothing against the word. */
    if (view->size <= REACH_BYTES)
        return SURROUNDINGS_RECORDS;
    size_t padding_count = 0;
    for (uintptr_t at = align_down(pair, 2) - REACH_BYTES; at < pair + REACH_BYTES; at += 2)
        if (at + OWN_BYTES / 2 - pair >= OWN_BYTES && view_holds(view, at, 2) &&
            (uint16_t)(view_load(view, at, 2) + 1) <= 1 && ++padding_count == PADDING_COUNT)
            return SURROUNDINGS_RECORDS;
    return SURROUNDINGS_NOISE;
}

static bool has_failed;

struct piece {
    struct range range;
    unsigned char *out;
};

static void copy_piece(const struct view *view, void *context)
{
    const struct piece *piece = context;
    memcpy(piece->out + (view->address - piece->range.start), view->bytes, view->size);
}

bool surroundings_read(struct block block, size_t offset, size_t bytes, void *out)
{
    struct piece piece = {{block.start + offset, block.start + offset + bytes}, out};
    if (block.slot_bytes < PAGE_BYTES) {
        memcpy(out, (const void *)piece.range.start, bytes);
    } else if (!memory_visit(piece.range, copy_piece, &piece)) {
        GENC_STORE(has_failed, true);
        return false;
    }
    return true;
}

bool surroundings_take_failure(void)
{
    return __atomic_exchange_n(&has_failed, false, __ATOMIC_RELAXED);
}
