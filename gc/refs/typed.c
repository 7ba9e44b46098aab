/* The program's layouts. They stand in one array, so a pointer to one is checked by arithmetic. */
#include "gc/collect/collect.h"
#include "gc/refs/area.h"
#include "gc/refs/fail.h"
#include "gc/refs/hash.h"
#include "gc/refs/managed.h"
#include "gc/refs/object.h"
#include "gc/refs/refs.h"

#define MAX_STRUCT_BYTES GIB
enum { BUCKET_BITS = 12, WORD_BYTES = sizeof(void *) };

struct genc_layout {
    size_t size;
    const uint64_t *pointers;
    const genc_layout *next; /* with the same hash */
    layout_id id;
};

/* A layout is complete before `layouts_bytes` covers it. */
static size_t layouts_bytes, bitmaps_bytes;
static const genc_layout *buckets[1 << BUCKET_BITS];

static bool is_valid(size_t size, const size_t *offsets, size_t count)
{
    if (!size || size > MAX_STRUCT_BYTES || (count && (!offsets || size % WORD_BYTES)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (offsets[i] % WORD_BYTES || offsets[i] >= size)
            return false;
    return true;
}

static const genc_layout **bucket_of(size_t size, const uint64_t *bitmap, size_t bitmap_bytes)
{
    uint64_t hash = hash_word(size);
    for (size_t i = 0; i < bitmap_bytes / sizeof *bitmap; i++)
        hash = hash_word(hash ^ bitmap[i]);
    return &buckets[hash >> (64 - BUCKET_BITS)];
}

/* The bitmap is built where it will stay if it turns out to be new. */
static const genc_layout *intern(size_t size, const size_t *offsets, size_t count)
{
    size_t word_count = align_up(size, WORD_BYTES) / WORD_BYTES;
    size_t bitmap_bytes = align_up(word_count, 64) / 8;
    if (!area_reserve(AREA_LAYOUT_BITS, bitmaps_bytes + bitmap_bytes) ||
        !area_reserve(AREA_LAYOUTS, layouts_bytes + sizeof(genc_layout)))
        return NULL;
    uint64_t *bitmap =
        memset((char *)area_start(AREA_LAYOUT_BITS) + bitmaps_bytes, 0, bitmap_bytes);
    for (size_t i = 0; i < count; i++)
        bitmap[offsets[i] / WORD_BYTES / 64] |= (uint64_t)1 << offsets[i] / WORD_BYTES % 64;
    for (size_t filled = word_count; filled < LAYOUT_SHORT_BYTES / WORD_BYTES; filled *= 2)
        *bitmap |= *bitmap << filled;

    const genc_layout **bucket = bucket_of(size, bitmap, bitmap_bytes);
    for (const genc_layout *known = *bucket; known; known = known->next)
        if (known->size == size && memcmp(known->pointers, bitmap, bitmap_bytes) == 0)
            return known;

    layout_id id = layout_add((struct layout){word_count, bitmap});
    if (!id)
        return NULL;
    genc_layout *layout = (void *)((char *)area_start(AREA_LAYOUTS) + layouts_bytes);
    *layout = (genc_layout){size, bitmap, *bucket, id};
    bitmaps_bytes += bitmap_bytes;
    __atomic_store_n(&layouts_bytes, layouts_bytes + sizeof *layout, __ATOMIC_RELEASE);
    return *bucket = layout;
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

GENC_INLINE void *allocate(const genc_layout *layout, size_t count)
{
    size_t offset = (uintptr_t)layout - (uintptr_t)area_start(AREA_LAYOUTS);
    if (GENC_UNLIKELY(offset >= GENC_LOAD(layouts_bytes) || offset % sizeof *layout))
        return refs_fail_null(EINVAL);
    size_t bytes;
    if (__builtin_mul_overflow(layout->size, count, &bytes))
        return refs_fail_null(ENOMEM);
    return managed_alloc_typed(bytes, layout->id);
}

void *genc_malloc_typed(const genc_layout *layout)
{
    return allocate(layout, 1);
}

void *genc_malloc_array(const genc_layout *layout, size_t count)
{
    return allocate(layout, count);
}
