#include "gc/collect/names/weigh.h"

#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/surroundings.h"

enum { TAG_BITS = 3 };

/* Deeper than this, random data would name more large blocks than it lies in. */
#define INTERIOR_MAX_BYTES PAGE_BYTES
#define ROUND_BYTES MIB

static enum name_weight weigh_offset(const struct name *name)
{
    enum recurrence recurrence = relative_names_recur(name);
    if (recurrence == RECURS_ALIKE)
        return NAME_SURE;
    /* Where blocks lie evenly, a true offset reads as a name in the rarer ways too. */
    struct name plain = *name;
    plain.relation = name->relation % 2 ? NAME_PLUS_WORD : NAME_PLUS_BLOCK;
    if (name->relation > NAME_PLUS_WORD && relative_names_recur(&plain) == RECURS_ALIKE)
        return NAME_IGNORED;
    if (recurrence == RECURS)
        return NAME_SURE;
    if (surroundings_of(name->view, name->source) == SURROUNDINGS_NOISE && name->width_bytes == 4)
        return NAME_IGNORED;
    /* A length or a capacity is mostly small or round. */
    size_t distance = GENC_MAX(name->address, name->source) - GENC_MIN(name->address, name->source);
    bool is_odd = distance >= PAGE_BYTES && view_load(name->view, name->source, 1);
    return name->width_bytes == 8 && name->relation <= NAME_PLUS_WORD && is_odd ? NAME_LIKELY
                                                                                : NAME_POSSIBLE;
}

static enum name_weight weigh_bits(const struct name *name)
{
    size_t depth = name->address - name->block.start;
    bool is_at_start = depth < GRANULE_BYTES;
    bool is_bare = name->other_bits <= 1;
    if (is_bare && is_at_start)
        return NAME_SURE;
    if (name->encoding == NAME_HEX || name->encoding == NAME_DECIMAL)
        return is_bare ? NAME_SURE : depth ? NAME_IGNORED : NAME_POSSIBLE;
    enum surroundings surroundings = surroundings_of(name->view, name->source);
    if (surroundings == SURROUNDINGS_NOISE)
        return is_at_start || is_bare ? NAME_POSSIBLE : NAME_IGNORED;
    if (is_at_start)
        return surroundings == SURROUNDINGS_ALIKE || name->other_bits <= TAG_BITS ? NAME_SURE
                                                                                  : NAME_LIKELY;
    if (is_bare)
        return NAME_SURE;
    return NAME_POSSIBLE;
}

/* Small integers, and runs of zeros and ones, are common in any data. So a name that is short, or
 * that must be turned to give a round address or one inside a block, is never sure alone. */
enum name_weight name_weigh(const struct name *name)
{
    if (name->relation != NAME_UNRELATED)
        return weigh_offset(name);
    enum name_weight weight = weigh_bits(name);
    size_t depth = name->address - name->block.start;
    bool is_turned = name->encoding == NAME_INVERTED || name->encoding == NAME_SWAPPED;
    bool is_round = name->block.start % ROUND_BYTES == 0;
    bool is_weak = name->is_short || (is_turned && (is_round || depth >= GRANULE_BYTES));
    if (depth >= INTERIOR_MAX_BYTES && (is_weak || weight != NAME_SURE))
        return NAME_IGNORED;
    if (weight != NAME_SURE || !is_weak)
        return weight;
    return !is_round && surroundings_of(name->view, name->source) == SURROUNDINGS_ALIKE
               ? NAME_SURE
               : NAME_LIKELY;
}
