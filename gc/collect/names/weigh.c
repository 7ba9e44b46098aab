#include "gc/collect/names/weigh.h"

#include "gc/collect/names/bit_names.h"
#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/samples.h"
#include "gc/collect/names/surroundings.h"

enum { WEAK_MISSING_BITS = 8 };

/* Deeper than this, random data would name more large blocks than it lies in. */
#define INTERIOR_MAX_BYTES PAGE_BYTES
#define ROUND_BYTES MIB

/* An upper part this large leaves fewer than 27 bits to the lower. */
#define SPLIT_SMALL_MIN (1U << 18)

static enum name_weight weigh_offset(const struct name *name)
{
    if (samples_is_other_pointer(view_load(name->view, align_down(name->source, 8), 8)))
        return name->is_refuted ? NAME_IGNORED : NAME_POSSIBLE;
    enum recurrence recurrence = relative_names_recur(name);
    if (recurrence == RECURS_ALIKE)
        return NAME_SURE;
    /* Where blocks lie evenly, a true offset reads as a name in the rarer ways too. */
    struct name plain = *name;
    plain.relation = name->relation % 2 ? NAME_PLUS_WORD : NAME_PLUS_BLOCK;
    if (name->relation > NAME_PLUS_WORD && unit_of(name->source)->slot_bytes < PAGE_BYTES &&
        relative_names_recur(&plain) == RECURS_ALIKE)
        return NAME_IGNORED;
    if (recurrence == RECURS)
        return NAME_SURE;
    if ((name->is_refuted && recurrence != RECURS_IN_TABLE) ||
        (name->width_bytes == 4 && surroundings_of(name->view, name->source) == SURROUNDINGS_NOISE))
        return NAME_IGNORED;
    /* A length or a capacity is mostly small or round. */
    size_t distance = GENC_MAX(name->address, name->source) - GENC_MIN(name->address, name->source);
    bool is_odd = distance >= PAGE_BYTES && view_load(name->view, name->source, 1);
    return name->width_bytes == 8 && name->relation <= NAME_PLUS_WORD && is_odd ? NAME_LIKELY
                                                                                : NAME_POSSIBLE;
}

static enum name_weight weigh_bits(const struct name *name, size_t depth,
                                   enum surroundings surroundings)
{
    bool is_bare = name->other_bits <= 1;
    if (surroundings == SURROUNDINGS_NOISE)
        return !name->other_bits && depth < GRANULE_BYTES ? NAME_SURE
               : is_bare || depth < GRANULE_BYTES         ? NAME_POSSIBLE
                                                          : NAME_IGNORED;
    return is_bare || depth < GRANULE_BYTES ? NAME_SURE : NAME_POSSIBLE;
}

static bool is_turned(const struct name *name)
{
    return name->encoding == NAME_INVERTED || name->encoding == NAME_SWAPPED;
}

static bool is_turned_from_little(const struct name *name)
{
    return is_turned(name) && (name->block.start % ROUND_BYTES == 0 || name_is_narrow(name));
}

/* An inverted address has ones where this has zeros, unless most of it has been dropped, which a
 * small block's does not allow. Every counter passes through such values. */
static bool is_counter(const struct name *name, uint64_t word)
{
    return name->is_inverted && word <= UINT32_MAX && name->block.slot_bytes < PAGE_BYTES &&
           (name->encoding == NAME_SWAPPED || name->missing_bits > PAGE_SHIFT);
}

/* Both parts are as small as any integers. */
static bool is_two_numbers(const struct name *name)
{
    return name->encoding == NAME_SPLIT &&
           view_load(name->view, align_down(name->source, 4), 4) >= SPLIT_SMALL_MIN;
}

/* A name of a round address, or of any place in a large block, has few bits to match. So a long
 * array of numbers would name most large blocks, and those that are arrays would name the rest. */
static bool is_just_a_number(const struct name *name, size_t depth)
{
    bool is_in_block = heap_holds(name->source);
    if (!name->filter ||
        (is_in_block ? name->source - block_at(name->source).start < NAME_RECORD_BYTES
                     : name->view->size < UNIT_BYTES))
        return false;
    if (is_turned(name) && name->missing_bits > PAGE_SHIFT)
        return true;
    bool is_vague = depth >= (name->other_bits > 1 ? GRANULE_BYTES : NAME_RECORD_BYTES);
    return (name_is_narrow(name) || (is_in_block && is_vague)) && bit_names_is_chance(name);
}

/* Small integers, and runs of zeros and ones, are common in any data. So these are never sure: a
 * name that lacks bits which blocks like its own may have, and one that must be turned, if it is
 * a small integer or gives a round address or one inside a block. Nor is a lone one that is odd in
 * two ways, which the environment's text would often have, or any that is odd in three: in text of
 * few letters, the same pair recurs by chance. */
static bool is_weak(const struct name *name, size_t depth, enum surroundings surroundings)
{
    if (name->missing_bits >= WEAK_MISSING_BITS)
        return surroundings != SURROUNDINGS_ALIKE ||
               name->block.slot_bytes % ((size_t)1 << name->missing_bits);
    int oddity_count = is_turned(name) + (name->other_bits > 1) + (depth > 0);
    if (surroundings == SURROUNDINGS_ALIKE ? oddity_count > 2
                                           : oddity_count > 1 || is_two_numbers(name))
        return true;
    return is_turned_from_little(name) || (is_turned(name) && depth >= GRANULE_BYTES);
}

/* The block that it names has the like in the same field. */
static bool is_link(const struct name *name)
{
    size_t place =
        heap_holds(name->source) ? name->source - block_at(name->source).start : SIZE_MAX;
    uint16_t pair = 0;
    return place < GENC_MIN(name->block.slot_bytes - 1, (size_t)NAME_RECORD_BYTES) &&
           surroundings_read(name->block, place, sizeof pair, &pair) &&
           pair == view_load(name->view, name->source, sizeof pair);
}

enum name_weight name_weigh(const struct name *name)
{
    if (name->relation != NAME_UNRELATED)
        return weigh_offset(name);
    size_t depth = name->address - name->block.start;
    if (name->encoding == NAME_HEX || name->encoding == NAME_DECIMAL)
        return !name->other_bits ? NAME_SURE : depth ? NAME_IGNORED : NAME_POSSIBLE;
    uint64_t word = view_load(name->view, align_down(name->source, 8), 8);
    bool is_pointer = !(word >> 47) && samples_is_other_pointer(word);
    if (is_pointer && is_turned(name) && name->other_bits <= 1)
        return NAME_POSSIBLE;
    if (!depth && !name->other_bits && !is_two_numbers(name) &&
        name->missing_bits < WEAK_MISSING_BITS && name->address % ROUND_BYTES &&
        !is_turned_from_little(name))
        return NAME_SURE;
    if (name->other_bits > 1 && ((is_turned(name) && depth >= GRANULE_BYTES) || is_pointer))
        return NAME_IGNORED;
    if (depth < GRANULE_BYTES && name->missing_bits <= PAGE_SHIFT && !name_is_narrow(name) &&
        is_link(name))
        return NAME_SURE;
    if (is_counter(name, word) || is_just_a_number(name, depth))
        return NAME_IGNORED;
    enum surroundings surroundings = surroundings_of(name->view, name->source);
    enum name_weight weight = weigh_bits(name, depth, surroundings);
    if (weight == NAME_SURE && (is_weak(name, depth, surroundings) || name->is_constant))
        weight = NAME_LIKELY;
    if (depth >= INTERIOR_MAX_BYTES && (weight != NAME_SURE || name->other_bits > 1))
        return NAME_IGNORED;
    return weight;
}

bool name_is_feeble(const struct name *name)
{
    size_t step_bytes = (size_t)1 << name->missing_bits;
    return (step_bytes > PAGE_BYTES && name->block.slot_bytes < step_bytes / 2) ||
           (is_turned(name) && (name_is_narrow(name) || name->other_bits > 1));
}
