/* Freeing and resizing the API's blocks. */
#include "gc/observe/record/record.h"
#include "gc/refs/fail.h"
#include "gc/refs/managed.h"
#include "gc/refs/object.h"
#include "gc/resize.h"
#include "genc_runtime.h"

#include <stdlib.h>

/* Where genc came too late to replace malloc, this is the C library's. */
static void (*volatile const process_free)(void *) = free;

void genc_free(void *block)
{
    if (GENC_LIKELY(heap_holds((uintptr_t)block)))
        alloc_free(block);
    else
        process_free(block);
}

/* A zeroed block stays zero beyond its size, so growing into that part needs no record of it. */
void *genc_realloc(void *block, size_t size)
{
    struct block old;
    struct genc_description description;
    if (!block)
        return genc_malloc(size);
    if (!block_find_exact(block, &old) || object_type_of(old) != OBJECT_NONE ||
        genc_describe(block, &description) || description.kind == GENC_KIND_TRACED)
        return refs_fail_null(EINVAL);
    size_t copied_bytes = GENC_MIN(size, record_usable_bytes(block));
    char *resized = managed_resize(block, size);
    if (resized == block &&
        (description.kind == GENC_KIND_SCANNED || description.kind == GENC_KIND_TYPED))
        memset(resized + copied_bytes, 0, alloc_usable_bytes(resized) - copied_bytes);
    return resized;
}
