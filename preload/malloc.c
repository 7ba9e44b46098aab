#include "preload/malloc.h"

#include "gc/observe/record/record.h"
#include "gc/trim.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* A program that brings its own allocator expects the calls built on these to reach it. */
static void *(*volatile const process_realloc)(void *, size_t) = realloc;
static void (*volatile const process_free)(void *) = free;

GENC_NOINLINE void *malloc_slowly(size_t bytes, struct caller caller, size_t alignment_bytes,
                                  bool zeroed)
{
    record_init();
    if (record_is_on())
        return record_alloc(bytes, caller, alignment_bytes, zeroed);
    return alloc_block(
        &(struct alloc_request){bytes, alignment_bytes, zeroed, site_of(caller, bytes)});
}

GENC_INLINE void *allocate(size_t bytes, struct caller caller, size_t alignment_bytes, bool zeroed)
{
    if (bytes < record_quick_limit_bytes && !alignment_bytes)
        return record_alloc_quickly(bytes, caller);
    return malloc_slowly(bytes, caller, alignment_bytes, zeroed);
}

GENC_INLINE void *allocate_plain(size_t bytes, struct caller caller)
{
    void *block = malloc_try(bytes, caller);
    return GENC_LIKELY(block) ? block : allocate(bytes, caller, 0, false);
}

/* A product that overflows is as impossible as the largest size. */
static size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

GENC_EXPORT void *malloc(size_t size)
{
    return allocate_plain(size, SITE_CALLER());
}

GENC_EXPORT void free(void *ptr)
{
    alloc_free(ptr);
}

static GENC_NOINLINE void *calloc_slowly(size_t bytes, struct caller caller)
{
    trim_notice_threads();
    return allocate(bytes, caller, 0, true);
}

GENC_EXPORT void *calloc(size_t nmemb, size_t size)
{
    size_t bytes = product(nmemb, size);
    unsigned site = site_cached(SITE_CALLER());
    /* All that malloc_usable_size reports is zero, as under glibc. */
    void *block = GENC_LIKELY(site) ? alloc_try_zeroed(bytes, site) : NULL;
    return GENC_LIKELY(block) ? block : calloc_slowly(bytes, SITE_CALLER());
}

GENC_INLINE void *resize(void *block, size_t bytes, struct caller caller)
{
    if (!block)
        return allocate_plain(bytes, caller);
    if (bytes)
        return record_resize_any(block, bytes);
    alloc_free(block);
    return NULL;
}

GENC_EXPORT void *realloc(void *ptr, size_t size)
{
    return resize(ptr, size, SITE_CALLER());
}

GENC_EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    return process_realloc(ptr, product(nmemb, size));
}

/* Like glibc, rounds an alignment up to a power of two. */
GENC_INLINE void *allocate_aligned(size_t alignment, size_t bytes, struct caller caller)
{
    if (alignment <= GRANULE_BYTES)
        return allocate_plain(bytes, caller);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    if (GENC_UNLIKELY(alignment & (alignment - 1)))
        alignment = (size_t)2 << (63 - __builtin_clzl(alignment));
    void *block = malloc_try(class_aligned_bytes(bytes, alignment), caller);
    return GENC_LIKELY(block) ? block : allocate(bytes, caller, alignment, false);
}

GENC_EXPORT void *memalign(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size, SITE_CALLER());
}

GENC_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(alignment, size, SITE_CALLER());
}

GENC_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = allocate_aligned(alignment, size, SITE_CALLER());
    if (!block)
        return ENOMEM;
    *memptr = block;
    return 0;
}

GENC_EXPORT void *valloc(size_t size)
{
    return allocate_aligned(PAGE_BYTES, size, SITE_CALLER());
}

GENC_EXPORT void *pvalloc(size_t size)
{
    return allocate_aligned(PAGE_BYTES, align_up(GENC_MIN(size, SIZE_MAX / 2), PAGE_BYTES),
                            SITE_CALLER());
}

GENC_EXPORT size_t malloc_usable_size(void *ptr)
{
    return record_usable_bytes(ptr);
}

/* From C23, which this glibc does not declare. */
void free_sized(void *ptr, size_t size);
void free_aligned_sized(void *ptr, size_t alignment, size_t size);

GENC_EXPORT void free_sized(void *ptr, size_t size)
{
    (void)size;
    process_free(ptr);
}

GENC_EXPORT void free_aligned_sized(void *ptr, size_t alignment, size_t size)
{
    (void)alignment;
    (void)size;
    process_free(ptr);
}

/* Programs that wrap malloc reach the real one by these names, and old ones call cfree. */
#define ALIAS(name, target)                                                                        \
    GENC_EXPORT __typeof__(target)(name) __attribute__((alias(#target), copy(target)))
#ifdef __clang__
#define copy(target) nothrow
#endif
/* NOLINTBEGIN(bugprone-reserved-identifier) */
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
ALIAS(cfree, free);
/* NOLINTEND(bugprone-reserved-identifier) */
