#include "gc/collect/layout.h"

#include "base/own.h"

static struct own_buffer layouts;
static layout_id layout_count;

layout_id layout_add(struct layout layout)
{
    if (!own_reserve(&layouts, ((size_t)layout_count + 1) * sizeof layout))
        return 0;
    ((struct layout *)layouts.data)[layout_count] = layout;
    return ++layout_count;
}

const struct layout *layout_of(struct block block)
{
    if (word_site(GENC_LOAD(*block.word)) != SITE_TYPED)
        return NULL;
    layout_id index = GENC_LOAD(*layout_trailer(block.start, block.slot_bytes)) - 1;
    return index < layout_count ? (const struct layout *)layouts.data + index : NULL;
}
