#include "libgc/blocks.h"

#include "libgc/cycles.h"
#include "libgc/descriptors.h"
#include "libgc/messages.h"
#include "libgc/statistics.h"
#include "libgc/uncollectable.h"

#include <errno.h>
#include <string.h>

static void *give_up(UNUSED size_t size)
{
    return NULL;
}

EXPORT GC_oom_func GC_oom_fn = give_up;
ACCESSORS(GC_oom_func, oom_fn, GC_oom_fn)

static __attribute__((noinline, cold)) void *out_of_memory(size_t size)
{
    messages_warn("GC Warning: out of memory, in a heap of %lu MiB\n", GC_get_heap_size() >> 20);
    return GC_oom_fn(size);
}

static inline void *checked(void *block, size_t size)
{
    return UNLIKELY(!block) ? out_of_memory(size) : block;
}

/* What to ask genc for. */
static inline size_t asked(size_t size)
{
    return size - MIN(size, cycles_unwanted_bytes);
}

void *GC_malloc(size_t size)
{
    cycles_poll();
    return checked(genc_malloc(asked(size)), size);
}

void *GC_malloc_atomic(size_t size)
{
    cycles_poll();
    return checked(genc_malloc_atomic(asked(size)), size);
}

/* For a kind that is collected. */
static void *allocate(size_t bytes, int kind)
{
    if (kind == GC_I_PTRFREE)
        return genc_malloc_atomic(bytes);
    return kind == GC_I_NORMAL ? genc_malloc(bytes) : descriptors_alloc_kind(bytes, kind);
}

EXPORT void *GC_generic_malloc_uncollectable(size_t size, int kind)
{
    cycles_poll();
    if (kind == KIND_UNCOLLECTABLE || kind == KIND_ATOMIC_UNCOLLECTABLE)
        kind = kind == KIND_UNCOLLECTABLE ? GC_I_NORMAL : GC_I_PTRFREE;
    void *block = allocate(MIN(size, PTRDIFF_MAX) + UNCOLLECTABLE_EXTRA_BYTES - 1, kind);
    struct genc_description description;
    if (block && genc_describe(block, &description) == 0 &&
        uncollectable_add(block, description.slot_size))
        return block;
    return out_of_memory(size);
}

void *GC_malloc_uncollectable(size_t size)
{
    return GC_generic_malloc_uncollectable(size, GC_I_NORMAL);
}

void *GC_malloc_atomic_uncollectable(size_t size)
{
    return GC_generic_malloc_uncollectable(size, GC_I_PTRFREE);
}

void *GC_generic_malloc(size_t size, int kind)
{
    if (kind == KIND_UNCOLLECTABLE || kind == KIND_ATOMIC_UNCOLLECTABLE)
        return GC_generic_malloc_uncollectable(size, kind);
    cycles_poll();
    return checked(allocate(asked(size), kind), size);
}

void *GC_gcj_malloc(size_t size, void *type)
{
    void **block = GC_generic_malloc(size, GC_gcj_kind ? GC_gcj_kind : GC_I_NORMAL);
    if (block)
        *block = type;
    return block;
}

/* Here the size includes any extra byte, and failure is the caller's to report. */
EXPORT void GC_generic_malloc_many(size_t size, int kind, void **list)
{
    cycles_poll();
    size_t bytes = size - MIN(size, 1);
    if (kind > GC_I_NORMAL) {
        *list = GC_generic_malloc(size, kind);
        if (*list)
            *(void **)*list = NULL;
    } else if (genc_malloc_list(bytes, kind ? GENC_KIND_SCANNED : GENC_KIND_ATOMIC, list) != 0) {
        *list = NULL;
    }
}

EXPORT void *GC_malloc_many(size_t size)
{
    void *list;
    cycles_poll();
    if (genc_malloc_list(asked(size), GENC_KIND_SCANNED, &list) != 0 &&
        (list = out_of_memory(size)))
        *(void **)list = NULL;
    return list;
}

EXPORT void *GC_calloc_explicitly_typed(size_t count, size_t size, GC_word descriptor)
{
    size_t bytes;
    cycles_poll();
    return checked(descriptors_alloc_typed(count, size, descriptor),
                   __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

void *GC_malloc_explicitly_typed(size_t size, GC_word descriptor)
{
    return GC_calloc_explicitly_typed(1, size, descriptor);
}

/* Like memalign, rounds the alignment up to a power of two. */
EXPORT void *GC_memalign(size_t alignment, size_t size)
{
    size_t power = 1;
    while (power < alignment && power <= SIZE_MAX / 2)
        power *= 2;
    cycles_poll();
    return checked(genc_malloc_aligned(power, size), size);
}

EXPORT int GC_posix_memalign(void **place, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    *place = GC_memalign(alignment, size);
    return *place ? 0 : ENOMEM;
}

char *GC_strndup(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    char *copy = GC_malloc_atomic(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    else
        errno = ENOMEM;
    return copy;
}

char *GC_strdup(const char *text)
{
    return text ? GC_strndup(text, PTRDIFF_MAX) : NULL;
}

/* False for what is not one of the collector's blocks. */
static inline bool describe(const void *block, struct genc_description *description)
{
    return genc_describe(block, description) == 0 && description->kind != GENC_KIND_MALLOC;
}

void GC_free(void *block)
{
    struct genc_description description;
    if (!block || UNLIKELY(!describe(block, &description)))
        return;
    if (uncollectable_holds(block, description.slot_size))
        uncollectable_remove(block, description.slot_size);
    statistics_note_free(description.slot_size);
    genc_free(block);
}

void *GC_base(void *pointer)
{
    struct genc_description description;
    int program_errno = errno;
    void *block = genc_base(pointer);
    errno = program_errno;
    return block && describe(block, &description) ? block : NULL;
}

EXPORT int GC_is_heap_ptr(const void *pointer)
{
    return GC_base((void *)pointer) != NULL;
}

struct facts {
    const char *start;
    size_t size;
    int kind; /* as if it were collected */
    bool is_uncollectable, is_typed;
};

/* A pointer into the block will do, as from GC_finalized_malloc. */
static struct facts facts_of(const void *block, const char *call)
{
    struct genc_description description;
    if (!describe(block, &description) && !describe(block = genc_base(block), &description))
        messages_stop(call, "the pointer is not from the collector");
    bool is_uncollectable = uncollectable_holds(block, description.slot_size);
    int kind = description.kind == GENC_KIND_TRACED   ? descriptors_kind_of(&description)
               : description.kind == GENC_KIND_ATOMIC ? GC_I_PTRFREE
                                                      : GC_I_NORMAL;
    return (struct facts){
        block, description.slot_size - (is_uncollectable ? UNCOLLECTABLE_EXTRA_BYTES : 0), kind,
        is_uncollectable, kind == GC_I_NORMAL && description.kind != GENC_KIND_SCANNED};
}

EXPORT size_t GC_size(const void *block)
{
    return facts_of(block, __func__).size;
}

EXPORT int GC_get_kind_and_size(const void *block, size_t *size)
{
    struct facts facts = facts_of(block, __func__);
    if (size)
        *size = facts.size;
    if (!facts.is_uncollectable || facts.kind > GC_I_NORMAL)
        return facts.kind;
    return facts.kind == GC_I_NORMAL ? KIND_UNCOLLECTABLE : KIND_ATOMIC_UNCOLLECTABLE;
}

/* A scanned block stays zero beyond its size, so it can grow into its slot. A pointer into a
 * block stands for the rest of it. */
void *GC_realloc(void *block, size_t size)
{
    if (!block)
        return GC_malloc(size);
    if (!size) {
        GC_free(block);
        return NULL;
    }
    struct facts old = facts_of(block, __func__);
    if (old.is_typed)
        messages_stop(__func__, "a typed block cannot be resized");
    old.size -= MIN(old.size, (size_t)((char *)block - old.start));
    if (asked(size) < old.size && size >= old.size / 2) {
        if (old.kind != GC_I_PTRFREE)
            memset((char *)block + size, 0, old.size - size);
        return block;
    }
    void *moved = old.is_uncollectable ? GC_generic_malloc_uncollectable(size, old.kind)
                                       : GC_generic_malloc(size, old.kind);
    if (moved) {
        memcpy(moved, block, MIN(size, old.size));
        GC_free(block);
    }
    return moved;
}
