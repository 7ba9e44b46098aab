/* Allocating blocks. The inline paths take no lock and make no call; the slow
 * ones are where cycles start. Any thread, at any time. */
#pragma once

#include "gc/free.h"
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
