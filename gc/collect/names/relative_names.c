#include "gc/collect/names/relative_names.h"

#include "gc/collect/names/samples.h"
#include "gc/collect/names/surroundings.h"
#include "gc/heap/span.h"

enum {
    WITNESSES = 8,     /* so many names in a row are no chance */
    SLOTS_AROUND = 64, /* how far to look for them */
    STRIDE_MAX_WIDTHS = 8,
};

GENC_INLINE uintptr_t combine(enum name_relation relation, uintptr_t holder, uintptr_t at,
                              int64_t offset)
{
    uintptr_t base = relation % 2 ? at : holder;
    return relation < NAME_MINUS_BLOCK ? base + (uintptr_t)offset
           : relation < NAME_XOR_BLOCK ? base - (uintptr_t)offset
                                       : base ^ (uintptr_t)offset;
}

GENC_INLINE bool starts_block(uintptr_t address, struct block *block)
{
    return address % GRANULE_BYTES == 0 && block_find(address, block) && block->start == address;
}

void relative_names_decode(struct name_search *search, const struct view *view, uintptr_t at,
                           int64_t offset, size_t width_bytes)
{
    struct block holder = block_at(at);
    if (search->samples && width_bytes == 8 && offset > 0 && offset % GRANULE_BYTES == 0)
        samples_note_link(search->samples, holder, at);
    struct name name = {
        .encoding = NAME_RELATIVE, .view = view, .source = at, .width_bytes = width_bytes};
    for (name.relation = 0; name.relation < NAME_UNRELATED; name.relation++) {
        /* From a block's first word the two bases are one. A table has no use for the odd ones. */
        bool is_from_block = name.relation % 2 == 0;
        if (is_from_block ? name.relation != NAME_PLUS_BLOCK && holder.slot_bytes >= PAGE_BYTES
                          : at == holder.start)
            continue;
        name.address = combine(name.relation, holder.start, at, offset);
        if (starts_block(name.address, &name.block) && name.address != holder.start &&
            word_site(*name.block.word) >= SITE_MALLOC)
            search->found(search, &name);
    }
}

/* Adds to `*count` if the integer at `at` is a name as `name` is. False if it is anything but that
 * or zero. */
static bool bears_out(const struct name *name, const struct view *view, uintptr_t holder,
                      uintptr_t at, size_t *count)
{
    uint64_t value = view_load(view, at, name->width_bytes);
    int64_t offset = name->width_bytes == 4 ? (int32_t)value : (int64_t)value;
    struct block block;
    if (!offset)
        return true;
    ++*count;
    return starts_block(combine(name->relation, holder, at, offset), &block);
}

static bool recurs_in_slots(const struct name *name, struct block holder)
{
    const struct unit *unit = unit_of(holder.start);
    size_t slot_count = span_slot_count(span_of(holder.start));
    size_t first = size_minus(unit_slot(unit, holder.start), SLOTS_AROUND / 2);
    size_t count = 0;
    for (size_t slot = first; slot < GENC_MIN(first + SLOTS_AROUND, slot_count); slot++) {
        struct block other = unit_block(unit, slot);
        struct view view = {other.start, (const void *)other.start, other.slot_bytes};
        if (word_site(*other.word) == word_site(*holder.word) &&
            !bears_out(name, &view, other.start, other.start + name->source - holder.start, &count))
            return false;
        if (count == WITNESSES)
            return true;
    }
    return false;
}

static bool recurs_at_stride(const struct name *name, struct block holder, ptrdiff_t stride)
{
    size_t count = 0;
    uintptr_t at = name->source;
    for (size_t i = 0; i < SLOTS_AROUND && count < WITNESSES; i++, at += (uintptr_t)stride)
        if (at - holder.start >= holder.slot_bytes ||
            !bears_out(name, name->view, holder.start, at, &count))
            return false;
    return count == WITNESSES;
}

/* A size that is a multiple of the slot's would lead on from block to block too, so the more blocks
 * there are to hit, the longer a list must be. */
static bool recurs_along_list(const struct name *name, struct block holder)
{
    size_t place = name->source - holder.start;
    struct block node = name->block;
    for (size_t count = holder.slot_bytes < PAGE_BYTES ? WITNESSES : 1; count > 0; count--) {
        uint64_t value = 0;
        if (place + name->width_bytes > node.slot_bytes ||
            !surroundings_read(node, place, name->width_bytes, &value) || !value ||
            !starts_block(combine(name->relation, node.start, node.start + place,
                                  name->width_bytes == 4 ? (int32_t)value : (int64_t)value),
                          &node) ||
            word_site(*node.word) < SITE_MALLOC)
            return false;
    }
    return word_site(*node.word) == word_site(*name->block.word);
}

bool relative_names_recur(const struct name *name)
{
    struct block holder = block_at(name->source);
    if (holder.slot_bytes < PAGE_BYTES && recurs_in_slots(name, holder))
        return true;
    if (word_site(*name->block.word) == word_site(*holder.word) && recurs_along_list(name, holder))
        return true;
    /* Offsets from any other base would recur just as well. */
    if (name->relation == NAME_PLUS_BLOCK && holder.slot_bytes >= PAGE_BYTES)
        return false;
    for (size_t widths = 1; widths <= STRIDE_MAX_WIDTHS; widths++) {
        ptrdiff_t stride = (ptrdiff_t)(widths * name->width_bytes);
        if (recurs_at_stride(name, holder, stride) || recurs_at_stride(name, holder, -stride))
            return true;
    }
    return false;
}
