#include "gc/collect/names/relative_names.h"

#include "gc/collect/names/samples.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/names/xor_lists.h"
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
        samples_note_link(search->samples, holder, at, !search->is_in_named);
    /* An XOR list's links read as offsets to all sorts of blocks. But a list of offsets can pass
     * for one, so those to the holder's own kind always count. */
    bool is_link = xor_lists_own(holder, at);
    struct name name = {.encoding = is_link ? NAME_XOR_LIST : NAME_RELATIVE,
                        .view = view,
                        .source = at,
                        .width_bytes = width_bytes};
    for (name.relation = 0; name.relation < NAME_UNRELATED; name.relation++) {
        /* From a block's first word the two bases are one. A table has no use for the odd ones. */
        bool is_from_block = name.relation % 2 == 0;
        if (holder.slot_bytes >= PAGE_BYTES ? is_from_block && name.relation != NAME_PLUS_BLOCK
                                            : !is_from_block && at == holder.start)
            continue;
        name.address = combine(name.relation, holder.start, at, offset);
        if (starts_block(name.address, &name.block) && name.address != holder.start &&
            word_site(*name.block.word) >= SITE_MALLOC &&
            (!is_link || word_site(*name.block.word) == word_site(*holder.word)))
            search->found(search, &name);
    }
}

void relative_names_decode_wide(struct name_search *search, const struct view *view, uintptr_t at,
                                uint64_t word)
{
    /* Two blocks may lie either side of a large power of two, or gigabytes apart. */
    bool is_in_heap = heap_holds(at) && unit_of(at)->start;
    if (is_in_heap && word % 8 == 0 && word + name_xor_limit() < 2 * name_xor_limit())
        relative_names_decode(search, view, at, (int64_t)word, 8);
    const uintptr_t addresses[] = {word ^ at >> PAGE_SHIFT, at + word, at - word, at ^ word};
    for (size_t i = 0; i < (is_in_heap ? 1 : GENC_COUNT(addresses)); i++)
        name_offer(search, &(struct name){.encoding = NAME_RELATIVE,
                                          .address = addresses[i],
                                          .view = view,
                                          .source = at,
                                          .relation = NAME_UNRELATED});
}

/* The integers that have been read as `name` is. */
struct witnesses {
    const struct name *name;
    size_t count;
    struct block last; /* that one of them named */
    bool are_mixed;
};

/* False if `value`, at `at` in the block at `holder`, is neither zero nor a name. */
static bool hear(struct witnesses *witnesses, uint64_t value, uintptr_t holder, uintptr_t at)
{
    const struct name *name = witnesses->name;
    int64_t offset = name->width_bytes == 4 ? (int32_t)value : (int64_t)value;
    struct block block;
    if (!offset)
        return true;
    if (!starts_block(combine(name->relation, holder, at, offset), &block))
        return false;
    witnesses->are_mixed |=
        witnesses->count++ && word_site(*block.word) != word_site(*witnesses->last.word);
    witnesses->last = block;
    return true;
}

static enum recurrence verdict(const struct witnesses *witnesses, size_t needed_count)
{
    return witnesses->count < needed_count ? RECURS_NOT
           : witnesses->are_mixed          ? RECURS
                                           : RECURS_ALIKE;
}

static enum recurrence recurs_in_slots(const struct name *name, struct block holder)
{
    struct witnesses witnesses = {.name = name};
    const struct unit *unit = unit_of(holder.start);
    size_t first = size_minus(unit_slot(unit, holder.start), SLOTS_AROUND / 2);
    size_t end = GENC_MIN(first + SLOTS_AROUND, span_slot_count(span_of(holder.start)));
    for (size_t slot = first; slot < end && witnesses.count < WITNESSES; slot++) {
        struct block other = unit_block(unit, slot);
        slot_word word = GENC_LOAD(*other.word);
        uintptr_t at = other.start + name->source - holder.start;
        uint64_t value = 0;
        if (word_site(word) == word_site(*holder.word) && !state_is_lost(word_state(word)) &&
            surroundings_read(other, at - other.start, name->width_bytes, &value) &&
            !hear(&witnesses, value, other.start, at))
            break;
    }
    return verdict(&witnesses, WITNESSES);
}

/* A size that is a multiple of the slot's would lead on from block to block too, so the more blocks
 * there are to hit, the longer a list must be. */
static enum recurrence recurs_along_list(const struct name *name, struct block holder)
{
    struct witnesses witnesses = {.name = name, .last = holder};
    size_t place = name->source - holder.start;
    size_t needed_count = holder.slot_bytes < PAGE_BYTES ? WITNESSES : 2;
    for (uint64_t value = view_load(name->view, name->source, name->width_bytes);
         value && witnesses.count < needed_count;) {
        struct block node = witnesses.last;
        uint64_t link = value;
        value = 0;
        if (!hear(&witnesses, link, node.start, node.start + place) ||
            word_site(*witnesses.last.word) != word_site(*holder.word) ||
            place + name->width_bytes > witnesses.last.slot_bytes ||
            !surroundings_read(witnesses.last, place, name->width_bytes, &value))
            break;
    }
    return verdict(&witnesses, needed_count);
}

static enum recurrence recurs_at_stride(const struct name *name, struct block holder,
                                        ptrdiff_t stride)
{
    struct witnesses witnesses = {.name = name};
    uintptr_t at = name->source;
    for (size_t i = 0; i < SLOTS_AROUND && witnesses.count < WITNESSES;
         i++, at += (uintptr_t)stride)
        if (at - holder.start >= holder.slot_bytes ||
            !hear(&witnesses, view_load(name->view, at, name->width_bytes), holder.start, at))
            break;
    return verdict(&witnesses, WITNESSES);
}

enum recurrence relative_names_recur(const struct name *name)
{
    struct block holder = block_at(name->source);
    bool is_small = holder.slot_bytes < PAGE_BYTES;
    enum recurrence found = recurs_along_list(name, holder);
    if (!found && is_small)
        found = recurs_in_slots(name, holder);
    /* In a table, offsets from any other base would recur just as well. */
    if (name->relation == NAME_PLUS_BLOCK && !is_small)
        return found;
    for (size_t widths = 1; widths <= STRIDE_MAX_WIDTHS && !found; widths++) {
        ptrdiff_t stride = (ptrdiff_t)(widths * name->width_bytes);
        found = GENC_MAX(recurs_at_stride(name, holder, stride),
                         recurs_at_stride(name, holder, -stride));
    }
    return found;
}
