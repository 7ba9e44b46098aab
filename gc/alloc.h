/* Allocating and freeing blocks. The inline paths take no lock and make no call; the slow
 * ones are where cycles start. Any thread, at any time. */
#pragma once

#include "gc/heap/site.h"
#include "gc/heap/tlab.h"

#include <string.h>

struct alloc_request {
    size_t bytes;
    size_t alignment_bytes; /* a power of two, or 0 */
    bool zeroed;
    unsigned site;
};

/* Runs before the first allocation; idempotent. */
void alloc_init(void);

/* Call after changing an option. */
void alloc_apply_options(void);

/* NULL, with errno set, when memory is exhausted; otherwise errno is left alone. */
void *alloc_block(const struct alloc_request *request);

/* Likewise, in a slot for `reserved_bytes` if memory allows. Those are at least the request's. */
void *alloc_with_room(const struct alloc_request *request, size_t reserved_bytes);

/* As realloc, for a pointer that is not NULL and a size that is not 0. A block keeps its site. */
void *alloc_resize(void *pointer, size_t bytes);

/* 0 if `pointer` is not a block. */
size_t alloc_usable_bytes(const void *pointer);

/* The rest of alloc_free: for any pointer, for the start of a small slot, and for a slot that has
 * been made cached. */
void alloc_free_slow(void *pointer);
void alloc_free_aged(void *pointer, slot_word *word);
void alloc_free_cached(void *pointer, slot_word *word);

/* A block from this thread's cache, or NULL. `site` is not 0. */
GENC_INLINE void *alloc_try(size_t bytes, unsigned site)
{
    if (GENC_UNLIKELY(bytes >= CLASS_TABLE_LIMIT_BYTES))
        return NULL;
    return bin_pop(&tlab_here.bins[class_by_granule[bytes / GRANULE_BYTES]], site);
}

/* Up to here, slots step by one granule, and plain stores zero them sooner than a call. */
enum { ALLOC_INLINE_ZERO_BYTES = 128 };

/* As alloc_try, with the whole slot zeroed. */
GENC_INLINE void *alloc_try_zeroed(size_t bytes, unsigned site)
{
    if (GENC_UNLIKELY(bytes >= CLASS_TABLE_LIMIT_BYTES))
        return NULL;
    unsigned class_index = class_by_granule[bytes / GRANULE_BYTES];
    bool is_zeroed;
    char *block = bin_pop_noting(&tlab_here.bins[class_index], site, &is_zeroed);
    if (GENC_UNLIKELY(!block) || is_zeroed)
        return block;
    if (bytes >= ALLOC_INLINE_ZERO_BYTES)
        return memset(block, 0, size_classes[class_index].slot_bytes);
    char *last = block + align_down(bytes, GRANULE_BYTES);
    memset(block, 0, GRANULE_BYTES);
    memset(last, 0, GRANULE_BYTES);
    if (bytes >= 2 * GRANULE_BYTES) {
        memset(block + GRANULE_BYTES, 0, GRANULE_BYTES);
        memset(last - GRANULE_BYTES, 0, GRANULE_BYTES);
    }
    if (bytes >= 4 * GRANULE_BYTES) {
        memset(block + 2 * GRANULE_BYTES, 0, 2 * GRANULE_BYTES);
        memset(last - 3 * GRANULE_BYTES, 0, 2 * GRANULE_BYTES);
    }
    return block;
}

/* Anything may be passed: what is not a block is reported and left alone. */
GENC_INLINE void alloc_free(void *pointer)
{
    size_t offset = (uintptr_t)pointer - heap.start;
    if (GENC_UNLIKELY(offset >= heap.fast_free_bytes)) {
        if (pointer)
            alloc_free_slow(pointer);
        return;
    }
    const struct unit *unit = &heap.units[offset >> UNIT_SHIFT];
    slot_word *word;
    bool starts_slot = unit_starts_slot(unit, (uintptr_t)pointer, &word);
    struct bin *bin = &tlab_here.bins[unit->class_index];
    if (GENC_UNLIKELY(!starts_slot)) {
        alloc_free_slow(pointer);
        return;
    }
    if (GENC_UNLIKELY((unsigned)GENC_LOAD(*word) - SITE_MANAGED >= SITE_COUNT - SITE_MANAGED)) {
        alloc_free_aged(pointer, word);
        return;
    }
    word_set_site(word, SITE_CACHED);
    GENC_ORDER();
    /* A cycle since the test above may have promoted the block and taken the span's flag off. */
    if (GENC_UNLIKELY(word_load_state(word) != STATE_NEW || bin->top == bin->limit)) {
        alloc_free_cached(pointer, word);
        return;
    }
    bin_push(bin, (struct slot){pointer, word});
}
