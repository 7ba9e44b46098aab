/* Allocating the API's blocks. All return NULL with errno set when memory is exhausted. */
#pragma once

#include "gc/alloc.h"
#include "gc/collect/layout.h"

#include <string.h>

/* A zeroed block, for when managed_try has none. */
void *managed_alloc_typed_slow(size_t bytes, layout_id id);

/* What a typed block asks for beyond its size. The id may use the slot's spare byte. */
enum { MANAGED_ID_BYTES = sizeof(layout_id) - 1 };

/* Up to here, slots step by one granule, and plain stores zero them sooner than a call. */
enum { MANAGED_INLINE_BYTES = 128 };

/* A zeroed block from this thread's cache, or NULL. */
GENC_INLINE char *managed_try(size_t bytes, unsigned site)
{
    if (GENC_UNLIKELY(bytes >= MANAGED_INLINE_BYTES || !GENC_LOAD(site_fixed_limit_bytes)))
        return NULL;
    char *block = alloc_try(bytes, site);
    if (GENC_UNLIKELY(!block))
        return NULL;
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

/* A cycle that comes before the id is stored may scan the block by a stale one. That is harmless:
 * the block holds nothing yet, and each later store has its page scanned again. */
GENC_INLINE void *managed_alloc_typed(size_t bytes, layout_id id)
{
    size_t asked_bytes = GENC_MIN(bytes, SIZE_MAX / 2) + MANAGED_ID_BYTES;
    char *block = managed_try(asked_bytes, SITE_TYPED);
    if (GENC_UNLIKELY(!block))
        return managed_alloc_typed_slow(asked_bytes, id);
    *layout_trailer((uintptr_t)block, align_down(asked_bytes, GRANULE_BYTES) + GRANULE_BYTES) = id;
    return block;
}
