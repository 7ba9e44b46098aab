/* Resizing the API's blocks. */
#include "gc/observe/record/record.h"
#include "gc/refs/fail.h"
#include "gc/refs/object.h"
#include "gc/resize.h"

#include <string.h>

/* A zeroed block stays zero beyond its size, so growing into that part needs no record of it. */
void *genc_realloc(void *block, size_t size)
{
    struct block old;
    if (!block)
        return genc_malloc(size);
    if (!block_find_exact(block, &old) || object_type_of(old) != OBJECT_NONE)
        return refs_fail_null(EINVAL);
    unsigned site = word_site(*old.word);
    size_t kept_bytes = GENC_MIN(size, alloc_usable_bytes(block));
    char *resized = record_resize_any(block, size);
    if (resized == block && (site == SITE_MANAGED || site == SITE_TYPED))
        memset(resized + kept_bytes, 0, alloc_usable_bytes(resized) - kept_bytes);
    return resized;
}
