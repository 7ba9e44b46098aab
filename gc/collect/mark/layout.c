#include "gc/collect/mark/layout.h"

struct layouts layout_table;

layout_id layout_add(struct layout layout)
{
    return ARRAY_PUSH(&layout_table, layout) ? (layout_id)layout_table.count : 0;
}

const struct layout *layout_of(struct block block)
{
    bool is_typed = word_site(GENC_LOAD(*block.word)) == SITE_TYPED;
    return is_typed ? layout_named_in(block.start, block.slot_bytes) : NULL;
}
