#include "gc/refs/managed.h"

#include "gc/collect/cycle.h"
#include "gc/observe/record/record.h"
#include "gc/refs/fail.h"
#include "genc.h"

static GENC_NOINLINE void *request(size_t bytes, unsigned site)
{
    if (GENC_UNLIKELY(!GENC_LOAD(site_fixed_limit_bytes))) {
        record_init();
        GENC_STORE(cycle_has_managed_blocks, true);
        site_raise_fixed_limit(CLASS_TABLE_LIMIT_BYTES);
    }
    return alloc_block(
        &(struct alloc_request){.bytes = bytes, .zeroed = site != SITE_ATOMIC, .site = site});
}

GENC_INLINE void *try_cache(size_t bytes, unsigned site)
{
    return GENC_LIKELY(bytes < GENC_LOAD(site_fixed_limit_bytes)) ? alloc_try(bytes, site) : NULL;
}

static GENC_NOINLINE void *managed_alloc_slow(size_t bytes, unsigned site)
{
    void *block = bytes < GENC_LOAD(site_fixed_limit_bytes) ? alloc_try_zeroed(bytes, site) : NULL;
    return block ? block : request(bytes, site);
}

void *managed_alloc_typed_slow(size_t bytes, layout_id id)
{
    void *block = managed_alloc_slow(bytes, SITE_TYPED);
    if (block)
        *layout_trailer((uintptr_t)block, unit_of((uintptr_t)block)->slot_bytes) = id;
    return block;
}

void *genc_malloc(size_t size)
{
    void *block = managed_try(size, SITE_MANAGED);
    return GENC_LIKELY(block) ? block : managed_alloc_slow(size, SITE_MANAGED);
}

void *genc_malloc_atomic(size_t size)
{
    void *block = try_cache(size, SITE_ATOMIC);
    return GENC_LIKELY(block) ? block : request(size, SITE_ATOMIC);
}

char *genc_strndup(const char *text, size_t limit)
{
    if (!text)
        return refs_fail_null(EINVAL);
    size_t length = strnlen(text, limit);
    char *copy = genc_malloc_atomic(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

char *genc_strdup(const char *text)
{
    return genc_strndup(text, PTRDIFF_MAX);
}
