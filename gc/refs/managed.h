/* Allocating the API's blocks. All return NULL with errno set when memory is exhausted. */
#pragma once

#include "gc/alloc.h"
#include "gc/collect/mark/layout.h"

/* Set while this thread is in a call of the API that may collect. */
GENC_SHARED GENC_THREAD_LOCAL bool managed_may_collect;

/* A zeroed block, for when managed_try has none. */
void *managed_alloc_typed_slow(size_t bytes, layout_id id);

/* As alloc_resize, and asks the program's handler before it fails. */
void *managed_resize(void *block, size_t bytes);

/* What a typed block asks for beyond its size. The id may use the slot's spare byte. */
enum { MANAGED_ID_BYTES = sizeof(layout_id) - 1 };

/* A small zeroed block from this thread's cache, or NULL. */
GENC_INLINE char *managed_try(size_t bytes, unsigned site)
{
    if (GENC_UNLIKELY(bytes >= ALLOC_INLINE_ZERO_BYTES || !GENC_LOAD(site_fixed_limit_bytes)))
        return NULL;
    return alloc_try_zeroed(bytes, site);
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
