#include "gc/collect/mark/layout.h"

struct own_buffer layout_table;
layout_id layout_count;

layout_id layout_add(struct layout layout)
{
    if (!own_reserve(&layout_table, ((size_t)layout_count + 1) * sizeof layout))
        return 0;
    ((struct layout *)layout_table.data)[layout_count] = layout;
    return ++layout_count;
}

const struct layout *layout_of(struct block block)
{
    bool is_typed = word_site(GENC_LOAD(*block.word)) == SITE_TYPED;
    return is_typed ? layout_named_in(block.start, block.slot_bytes) : NULL;
}
