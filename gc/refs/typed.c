/* The program's layouts. They stand in one array, so a pointer to one is checked by arithmetic. */
#include "base/hash_map.h"
#include "base/own.h"
#include "gc/collect/collect.h"
#include "gc/refs/area.h"
#include "gc/refs/fail.h"
#include "gc/refs/managed.h"
#include "gc/refs/object.h"
#include "gc/refs/refs.h"
#include "genc_runtime.h"

#define MAX_STRUCT_BYTES GIB
enum { WORD_BYTES = sizeof(void *) };

struct genc_layout {
    size_t size;
    const uint64_t *pointers;
    const genc_layout *next; /* with the same hash */
    layout_id id;
};

/* A layout is complete before `layouts_bytes` covers it. */
static size_t layouts_bytes;
static struct hash_map by_hash;

static bool is_valid(size_t size, const size_t *offsets, size_t count)
{
    if (!size || size > MAX_STRUCT_BYTES || (count && (!offsets || size % WORD_BYTES)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (offsets[i] % WORD_BYTES || offsets[i] >= size)
            return false;
    return true;
}

static const genc_layout *intern(size_t size, const size_t *offsets, size_t count)
{
    size_t word_count = align_up(size, WORD_BYTES) / WORD_BYTES;
    size_t bitmap_bytes = align_up(word_count, 64) / 8;
    uint64_t *bitmap = own_alloc(bitmap_bytes);
    if (!bitmap)
        return NULL;
    for (size_t i = 0; i < count; i++)
        bitmap[offsets[i] / WORD_BYTES / 64] |= (uint64_t)1 << offsets[i] / WORD_BYTES % 64;
    for (size_t filled = word_count; filled < LAYOUT_SHORT_BYTES / WORD_BYTES; filled *= 2)
        *bitmap |= *bitmap << filled;
    uint64_t hash = size;
    for (size_t i = 0; i < bitmap_bytes / sizeof *bitmap; i++)
        hash = ((hash ^ hash >> 32) * HASH_MAP_MULTIPLIER + bitmap[i]) ?: 1;

    const genc_layout *first = (const genc_layout *)hash_map_get(&by_hash, hash);
    const genc_layout *known = first;
    while (known && (known->size != size || memcmp(known->pointers, bitmap, bitmap_bytes) != 0))
        known = known->next;
    bool has_room = !known && area_reserve(AREA_LAYOUTS, layouts_bytes + sizeof(genc_layout));
    layout_id id = has_room ? layout_add((struct layout){word_count, bitmap}) : 0;
    if (!id) {
        own_free(bitmap, bitmap_bytes);
        return known;
    }
    genc_layout *layout = (void *)((char *)area_start(AREA_LAYOUTS) + layouts_bytes);
    *layout = (genc_layout){size, bitmap, first, id};
    __atomic_store_n(&layouts_bytes, layouts_bytes + sizeof *layout, __ATOMIC_RELEASE);
    hash_map_put(&by_hash, hash, (uintptr_t)layout); /* if not, it is only not shared */
    return layout;
}

const genc_layout *genc_layout_new(size_t size, const size_t *offsets, size_t count)
{
    if (!is_valid(size, offsets, count))
        return refs_fail_null(EINVAL);
    if (!refs_start())
        return NULL;
    collect_lock();
    const genc_layout *layout = intern(size, offsets, count);
    collect_unlock();
    return layout ? layout : refs_fail_null(ENOMEM);
}

GENC_INLINE bool is_layout(const genc_layout *layout)
{
    size_t offset = (uintptr_t)layout - (uintptr_t)area_start(AREA_LAYOUTS);
    return GENC_LIKELY(offset < GENC_LOAD(layouts_bytes) && offset % sizeof *layout == 0);
}

void *genc_malloc_typed(const genc_layout *layout)
{
    return is_layout(layout) ? managed_alloc_typed(layout->size, layout->id)
                             : refs_fail_null(EINVAL);
}

void *genc_malloc_sized(const genc_layout *layout, size_t size)
{
    return is_layout(layout) ? managed_alloc_typed(size, layout->id) : refs_fail_null(EINVAL);
}

void *genc_malloc_array(const genc_layout *layout, size_t count)
{
    size_t bytes;
    if (!is_layout(layout))
        return refs_fail_null(EINVAL);
    if (__builtin_mul_overflow(layout->size, count, &bytes))
        return refs_fail_null(ENOMEM);
    return managed_alloc_typed(bytes, layout->id);
}
