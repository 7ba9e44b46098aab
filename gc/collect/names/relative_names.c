#include "gc/collect/names/relative_names.h"

#include "gc/collect/names/samples.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/names/xor_lists.h"
#include "gc/heap/span.h"

enum {
    WITNESSES = 8,     /* so many names in a row are no chance */
    SLOTS_AROUND = 64, /* how far to look for them */
    STRIDES_EACH_WAY = 8,
    STRIDE_MAX_BYTES = 1024,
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

/* From a block's first word the two bases are one. A table has no use for the odd ones. */
static unsigned relations_at(struct block holder, uintptr_t at)
{
    const unsigned from_word = 1U << NAME_PLUS_WORD | 1U << NAME_MINUS_WORD | 1U << NAME_XOR_WORD;
    return holder.slot_bytes >= PAGE_BYTES ? from_word | 1U << NAME_PLUS_BLOCK
           : at == holder.start            ? from_word >> 1
                                           : RELATIONS_ALL;
}

/* An offset may be stale, or lead into its own block. */
struct leads relative_names_try(uintptr_t at, int64_t offset, unsigned relations)
{
    struct block holder = block_at(at);
    struct leads leads = {0};
    FOR_EACH_BIT (relation, relations & relations_at(holder, at)) {
        uintptr_t address = combine(relation, holder.start, at, offset);
        struct block block;
        if (address - holder.start < holder.slot_bytes)
            continue;
        if (address % GRANULE_BYTES || !heap_holds(address))
            leads.misses |= 1U << relation;
        else if (block_find(address, &block))
            *(block.start == address ? &leads.hits : &leads.misses) |= 1U << relation;
    }
    return leads;
}

void relative_names_report(struct name_search *search, const struct view *view,
                           struct offset offset, unsigned hits, unsigned refuted)
{
    struct block holder = block_at(offset.at);
    if (search->samples && offset.width_bytes == 8 && offset.value > 0 &&
        offset.value % GRANULE_BYTES == 0)
        samples_note_link(search->samples, holder, offset.at, !search->is_in_named);
    /* An XOR list's links read as offsets to all sorts of blocks. But a list of offsets can pass
     * for one, so those to the holder's own kind always count. */
    bool is_link = hits && xor_lists_own(holder, offset.at);
    FOR_EACH_BIT (relation, hits) {
        struct name name = {.encoding = is_link ? NAME_XOR_LIST : NAME_RELATIVE,
                            .address = combine(relation, holder.start, offset.at, offset.value),
                            .view = view,
                            .source = offset.at,
                            .relation = relation,
                            .width_bytes = offset.width_bytes,
                            .is_refuted = refuted >> relation & 1};
        if (starts_block(name.address, &name.block) && word_site(*name.block.word) >= SITE_MALLOC &&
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
        relative_names_report(search, view, (struct offset){at, (int64_t)word, 8},
                              relative_names_try(at, (int64_t)word, RELATIONS_ALL).hits, 0);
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

/* By hash, the links of long lists, which vouch for their last few. */
static uint64_t proven_links[64];

/* A size that is a multiple of the slot's would lead on from block to block too, so the more blocks
 * or integers there are to hit, the longer a list must be. */
static enum recurrence recurs_along_list(const struct name *name, struct block holder)
{
    struct witnesses witnesses = {.name = name, .last = holder};
    size_t place = name->source - holder.start;
    uint64_t hash = (((uint64_t)word_site(*holder.word) << 48 | place << 8) + name->relation * 16 +
                     name->width_bytes) *
                    HASH_MAP_MULTIPLIER;
    uint64_t *proven = &proven_links[hash >> 58];
    size_t needed_count = holder.slot_bytes >= PAGE_BYTES && !name->is_refuted ? 2 : WITNESSES;
    bool is_link = false; /* to a block of the holder's own site */
    uintptr_t before = 0;
    for (uint64_t value = view_load(name->view, name->source, name->width_bytes);
         value && witnesses.count < WITNESSES;) {
        struct block node = witnesses.last;
        uint64_t link = value;
        value = 0;
        if (!hear(&witnesses, link, node.start, node.start + place) ||
            word_site(*witnesses.last.word) != word_site(*holder.word))
            break;
        is_link = true;
        /* Any constant, if XORed, leads to and fro. */
        if (witnesses.last.start == before ||
            place + name->width_bytes > witnesses.last.slot_bytes ||
            !surroundings_read(witnesses.last, place, name->width_bytes, &value))
            break;
        before = node.start;
    }
    if (witnesses.count == WITNESSES && GENC_LOAD(*proven) != hash)
        GENC_STORE(*proven, hash);
    return verdict(&witnesses, is_link && GENC_LOAD(*proven) == hash ? 1 : needed_count);
}

/* The view may be a single written page of a table. Zero beyond the holder's ends. */
static uint64_t load_from(const struct name *name, struct block holder, uintptr_t at)
{
    uint64_t value = 0;
    if (at - holder.start > holder.slot_bytes - name->width_bytes)
        return 0;
    if (view_holds(name->view, at, name->width_bytes))
        return view_load(name->view, at, name->width_bytes);
    surroundings_read(holder, at - holder.start, name->width_bytes, &value);
    return value;
}

static enum recurrence recurs_at_stride(const struct name *name, struct block holder,
                                        uintptr_t stride)
{
    struct witnesses witnesses = {.name = name};
    uintptr_t at = name->source;
    for (size_t i = 0; i < SLOTS_AROUND && witnesses.count < WITNESSES; i++, at += stride)
        if (at - holder.start >= holder.slot_bytes ||
            !hear(&witnesses, load_from(name, holder, at), holder.start, at))
            break;
    return verdict(&witnesses, WITNESSES);
}

/* In an array of records, one of the nearest names lies in the same field of another record.
 * `step` is the name's width, either way. */
static enum recurrence recurs_in_records(const struct name *name, struct block holder,
                                         uintptr_t step)
{
    enum recurrence found = RECURS_NOT;
    struct witnesses nearest = {.name = name};
    uintptr_t at = name->source + step;
    for (size_t bytes = 0; bytes < STRIDE_MAX_BYTES && at - holder.start < holder.slot_bytes &&
                           nearest.count < STRIDES_EACH_WAY && !found;
         bytes += name->width_bytes, at += step) {
        uint64_t value = load_from(name, holder, at);
        if (value && hear(&nearest, value, holder.start, at))
            found = recurs_at_stride(name, holder, at - name->source);
    }
    return found;
}

/* One integer, many times over, leads from its places to each slot of some span in turn. */
static bool is_filler(const struct name *name, struct block holder)
{
    uint64_t value = load_from(name, holder, name->source);
    return name->relation % 2 &&
           (load_from(name, holder, name->source + name->width_bytes) == value ||
            load_from(name, holder, name->source - name->width_bytes) == value);
}

enum recurrence relative_names_recur(const struct name *name)
{
    struct block holder = block_at(name->source);
    enum recurrence found = recurs_along_list(name, holder);
    if (!found)
        found = recurs_in_slots(name, holder);
    bool is_from_table = name->relation == NAME_PLUS_BLOCK && holder.slot_bytes >= PAGE_BYTES;
    if (found || (is_from_table && !name->is_refuted))
        return found;
    if (is_filler(name, holder))
        return RECURS_NOT;
    found = recurs_in_records(name, holder, name->width_bytes);
    if (found != RECURS_ALIKE)
        found = GENC_MAX(found, recurs_in_records(name, holder, -name->width_bytes));
    return found && is_from_table ? RECURS_IN_TABLE : found;
}
