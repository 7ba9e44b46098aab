#include "gc/refs/managed.h"

#include "gc/collect/cycle.h"
#include "gc/observe/record/record.h"
#include "gc/refs/fail.h"
#include "gc/refs/quota.h"
#include "genc.h"
#include "genc_runtime.h"

enum { LIST_BYTES = 4 * KIB };

GENC_THREAD_LOCAL bool managed_may_collect;

static genc_oom_handler *oom_handler;

genc_oom_handler *genc_set_oom_handler(genc_oom_handler *handler)
{
    return __atomic_exchange_n(&oom_handler, handler, __ATOMIC_ACQ_REL);
}

/* A new block, or else `old` resized. */
static void *obtain(void *old, const struct alloc_request *wanted)
{
    for (;;) {
        bool was_allowed = managed_may_collect;
        managed_may_collect = true;
        void *block = NULL;
        if (quota_admits(wanted->bytes))
            block = old ? record_resize_any(old, wanted->bytes) : alloc_block(wanted);
        managed_may_collect = was_allowed;
        genc_oom_handler *handler = block ? NULL : __atomic_load_n(&oom_handler, __ATOMIC_ACQUIRE);
        if (!handler || !handler(wanted->bytes))
            return block ? block : refs_fail_null(ENOMEM);
    }
}

void *managed_resize(void *block, size_t bytes)
{
    return obtain(block, &(struct alloc_request){.bytes = bytes});
}

static GENC_NOINLINE void *request(size_t bytes, size_t alignment_bytes, unsigned site)
{
    if (GENC_UNLIKELY(!GENC_LOAD(site_fixed_limit_bytes))) {
        record_init();
        GENC_STORE(cycle_has_managed_blocks, true);
        site_raise_fixed_limit(CLASS_TABLE_LIMIT_BYTES);
    }
    void *block = obtain(NULL, &(struct alloc_request){.bytes = bytes,
                                                       .alignment_bytes = alignment_bytes,
                                                       .zeroed = site != SITE_ATOMIC,
                                                       .site = site});
    if (GENC_UNLIKELY(GENC_LOAD(allocations.stacks) == STACKS_ALL) && block &&
        manual_malloc_is_on())
        record_collected(block, bytes, &FRAME_OF_CALLER(), SITE_CALLER());
    return block;
}

GENC_INLINE void *try_cache(size_t bytes, unsigned site)
{
    return GENC_LIKELY(bytes < GENC_LOAD(site_fixed_limit_bytes)) ? alloc_try(bytes, site) : NULL;
}

static GENC_NOINLINE void *managed_alloc_slow(size_t bytes, unsigned site)
{
    void *block = bytes < GENC_LOAD(site_fixed_limit_bytes) ? alloc_try_zeroed(bytes, site) : NULL;
    return block ? block : request(bytes, 0, site);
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
    return GENC_LIKELY(block) ? block : request(size, 0, SITE_ATOMIC);
}

void *genc_malloc_aligned(size_t alignment, size_t size)
{
    bool is_valid = alignment && !(alignment & (alignment - 1));
    return is_valid ? request(size, alignment, SITE_MANAGED) : refs_fail_null(EINVAL);
}

/* Adds what this thread has cached, up to LIST_BYTES in all. */
static void extend_list(void **last, unsigned class_index)
{
    struct bin *bin = &tlab_here.bins[class_index];
    for (size_t count = LIST_BYTES / size_classes[class_index].slot_bytes; count > 1; count--) {
        void **block = bin_pop_as(bin, class_index, SITE_MANAGED, true);
        if (!block)
            return;
        *last = block;
        last = block;
    }
}

/* Until the list is stored, its blocks are all scanned, so the first one keeps the rest. */
int genc_malloc_list(size_t size, enum genc_kind kind, void **list)
{
    if (!list || (kind != GENC_KIND_SCANNED && kind != GENC_KIND_ATOMIC))
        return refs_fail(EINVAL);
    void **first = genc_malloc(size);
    if (!first)
        return -1;
    if (size < GENC_LOAD(site_fixed_limit_bytes))
        extend_list(first, class_by_granule[size / GRANULE_BYTES]);
    __atomic_store_n(list, first, __ATOMIC_RELEASE);
    for (void **block = first; kind == GENC_KIND_ATOMIC && block; block = *block)
        word_set_site(block_at((uintptr_t)block).word, SITE_ATOMIC);
    return 0;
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
