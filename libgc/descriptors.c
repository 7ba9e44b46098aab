/* A descriptor that is a plain pattern of words becomes a layout. Any other, and every kind, is
 * interpreted by a tracer. */
#include "libgc/descriptors.h"

#include "libgc/messages.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = sizeof(GC_word), WORD_BITS = 64, SHORT_BITMAP_BITS = WORD_BITS - 2 };
enum { MAX_KINDS = 64, STACK_ENTRIES = 64, LAYOUT_CACHE_BITS = 4, LARGEST_LAYOUT_SHIFT = 30 };
enum { ENVIRONMENT_SHIFT = GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS };

/* The procedure number of a bitmap that does not fit a descriptor. Its environment is the address.
 */
enum { LONG_BITMAP_PROC = GC_RESERVED_MARK_PROCS };

struct long_bitmap {
    size_t count;
    GC_word bits[];
};

static struct kind {
    GC_word descriptor;
    bool adds_size;
} kinds[MAX_KINDS];
static GC_mark_proc procedures[GC_MAX_MARK_PROCS];
static unsigned kind_count = KIND_FIRST_OWN, procedure_count = LONG_BITMAP_PROC + 1;

/* Any address of the program may be the heap's. */
EXPORT void *GC_least_plausible_heap_addr = (void *)4096;
EXPORT void *GC_greatest_plausible_heap_addr = (void *)((uintptr_t)1 << 47);
EXPORT int GC_gcj_debug_kind;
int GC_gcj_kind;

static const struct long_bitmap *long_bitmap_of(GC_word descriptor)
{
    bool is_long =
        descriptor % (1 << ENVIRONMENT_SHIFT) == (LONG_BITMAP_PROC << GC_DS_TAG_BITS | GC_DS_PROC);
    return is_long ? (const struct long_bitmap *)(descriptor >> ENVIRONMENT_SHIFT) : NULL;
}

static bool is_pattern(GC_word descriptor)
{
    return (descriptor & GC_DS_TAGS) <= GC_DS_BITMAP || long_bitmap_of(descriptor);
}

/* How many words a pattern describes. */
static size_t pattern_length(GC_word pattern)
{
    if ((pattern & GC_DS_TAGS) == GC_DS_LENGTH)
        return pattern / WORD_BYTES;
    return long_bitmap_of(pattern) ? long_bitmap_of(pattern)->count : SHORT_BITMAP_BITS;
}

static bool has_bit(const GC_word *bits, size_t index)
{
    return bits[index / WORD_BITS] >> index % WORD_BITS & 1;
}

static bool pattern_has(GC_word pattern, size_t index)
{
    if ((pattern & GC_DS_TAGS) == GC_DS_BITMAP)
        return pattern >> (WORD_BITS - 1 - index) & 1;
    return (pattern & GC_DS_TAGS) == GC_DS_LENGTH || has_bit(long_bitmap_of(pattern)->bits, index);
}

EXPORT GC_word GC_make_descriptor(const GC_word *bits, size_t count)
{
    while (count && !has_bit(bits, count - 1))
        count--;
    if (count <= SHORT_BITMAP_BITS) {
        GC_word descriptor = count ? GC_DS_BITMAP : GC_DS_LENGTH;
        for (size_t i = 0; i < count; i++)
            descriptor |= (GC_word)has_bit(bits, i) << (WORD_BITS - 1 - i);
        return descriptor;
    }
    size_t bytes = (count + WORD_BITS - 1) / WORD_BITS * WORD_BYTES;
    struct long_bitmap *bitmap = malloc(sizeof *bitmap + bytes);
    if (!bitmap)
        return count * WORD_BYTES | GC_DS_LENGTH;
    bitmap->count = count;
    memcpy(bitmap->bits, bits, bytes);
    genc_leaks_ignore(bitmap);
    return (GC_word)bitmap << ENVIRONMENT_SHIFT | LONG_BITMAP_PROC << GC_DS_TAG_BITS | GC_DS_PROC;
}

/* A per-object descriptor says where the real one is: in the block, or near where its first word
 * points. */
static GC_word resolve(GC_word *block, GC_word descriptor)
{
    while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) {
        long offset = (long)(descriptor - GC_DS_PER_OBJECT);
        if (offset >= 0)
            descriptor = *(GC_word *)((char *)block + offset);
        else
            descriptor = *block ? *(GC_word *)(*block - offset - GC_INDIR_PER_OBJ_BIAS) : 0;
    }
    return descriptor;
}

/* A procedure may push work on the stack itself, as pairs of an address and a descriptor. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a procedure's own pushes nest */
static void trace(GC_word *block, GC_word descriptor)
{
    descriptor = resolve(block, descriptor);
    if (is_pattern(descriptor)) {
        for (size_t i = pattern_length(descriptor); i-- > 0;)
            if (pattern_has(descriptor, i))
                genc_trace((void *)block[i]);
        return;
    }
    GC_word stack[STACK_ENTRIES][2];
    GC_mark_proc procedure = procedures[descriptor % (1 << ENVIRONMENT_SHIFT) >> GC_DS_TAG_BITS];
    GC_word(*top)[2] = (void *)procedure(block, (void *)stack, (void *)(stack + STACK_ENTRIES),
                                         descriptor >> ENVIRONMENT_SHIFT);
    for (; top > stack; top--)
        trace((GC_word *)(*top)[0], (*top)[1]);
}

EXPORT struct GC_ms_entry *GC_mark_and_push(void *pointer, struct GC_ms_entry *top,
                                            UNUSED struct GC_ms_entry *limit, UNUSED void **source)
{
    genc_trace(pointer);
    return top;
}

static void trace_by_descriptor(void *block, void *descriptor)
{
    trace(block, (GC_word)descriptor);
}

static void trace_by_kind(void *block, void *data)
{
    const struct kind *kind = data;
    struct genc_description description = {0};
    if (kind->adds_size)
        genc_describe(block, &description);
    trace(block, kind->descriptor + description.slot_size);
}

void *descriptors_alloc_kind(size_t size, int kind)
{
    if ((unsigned)kind >= __atomic_load_n(&kind_count, __ATOMIC_RELAXED))
        messages_stop("GC_generic_malloc", "there is no such kind");
    return genc_malloc_traced(size, trace_by_kind, &kinds[kind]);
}

int descriptors_kind_of(const struct genc_description *description)
{
    bool has_kind = description->tracer == trace_by_kind;
    return has_kind ? (int)((const struct kind *)description->data - kinds) : GC_I_NORMAL;
}

static const genc_layout *make_layout(GC_word pattern, size_t size)
{
    size_t word_count = MIN(pattern_length(pattern), size / WORD_BYTES);
    size_t *offsets = malloc((word_count + 1) * sizeof *offsets);
    size_t count = 0;
    for (size_t i = 0; offsets && i < word_count; i++)
        if (pattern_has(pattern, i))
            offsets[count++] = i * WORD_BYTES;
    const genc_layout *layout = offsets ? genc_layout_new(size, offsets, count) : NULL;
    free(offsets);
    return layout;
}

static const genc_layout *layout_for(GC_word pattern, size_t size)
{
    static PER_THREAD struct cached {
        GC_word pattern;
        size_t size;
        const genc_layout *layout;
    } cache[1 << LAYOUT_CACHE_BITS];
    GC_word hash = (pattern ^ pattern >> 32 ^ size) * 0x9e3779b97f4a7c15U;
    struct cached *cached = &cache[hash >> (WORD_BITS - LAYOUT_CACHE_BITS)];
    if (cached->pattern != pattern || cached->size != size || !cached->layout)
        *cached = (struct cached){pattern, size, make_layout(pattern, size)};
    return cached->layout;
}

/* A layout repeats, and a pattern must not. So a lone element gets one that is long enough, of a
 * power of two bytes, which keeps them few. What no layout can describe is scanned in full. */
void *descriptors_alloc_typed(size_t count, size_t size, GC_word descriptor)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    if (!is_pattern(descriptor) && count > 1)
        messages_stop("GC_calloc_explicitly_typed", "mark procedures are not supported in arrays");
    if (!is_pattern(descriptor))
        return genc_malloc_traced(bytes, trace_by_descriptor, (void *)descriptor);
    if (bytes >> LARGEST_LAYOUT_SHIFT && count == 1)
        return genc_malloc(bytes);
    if (count <= 1 || !size)
        size = (size_t)2 << (WORD_BITS - 1 - __builtin_clzl(bytes | WORD_BYTES));
    const genc_layout *layout = layout_for(descriptor, size);
    return layout ? genc_malloc_sized(layout, bytes) : genc_malloc(bytes);
}

EXPORT unsigned GC_new_kind(UNUSED void **free_lists, GC_word descriptor, int adds_size,
                            UNUSED int clears)
{
    unsigned kind = __atomic_fetch_add(&kind_count, 1, __ATOMIC_RELAXED);
    if (kind >= MAX_KINDS)
        messages_stop(__func__, "too many kinds");
    kinds[kind] = (struct kind){descriptor, adds_size};
    return kind;
}

EXPORT unsigned GC_new_kind_inner(void **free_lists, GC_word descriptor, int adds_size, int clears)
{
    return GC_new_kind(free_lists, descriptor, adds_size, clears);
}

EXPORT unsigned GC_new_proc(GC_mark_proc procedure)
{
    unsigned number = __atomic_fetch_add(&procedure_count, 1, __ATOMIC_RELAXED);
    if (number >= GC_MAX_MARK_PROCS)
        messages_stop(__func__, "too many mark procedures");
    procedures[number] = procedure;
    return number;
}

EXPORT unsigned GC_new_proc_inner(GC_mark_proc procedure)
{
    return GC_new_proc(procedure);
}

/* Every kind's lists are always empty. */
EXPORT void **GC_new_free_list(void)
{
    static void *empty[129];
    return empty;
}

EXPORT void **GC_new_free_list_inner(void)
{
    return GC_new_free_list();
}

/* The descriptor of such a block is the second word of what its first word points to. */
EXPORT void GC_init_gcj_malloc(int number, void *procedure)
{
    if (number < 0 || number >= GC_RESERVED_MARK_PROCS)
        messages_stop(__func__, "the procedure's number is not a reserved one");
    if (GC_gcj_kind)
        return;
    procedures[number] = (GC_mark_proc)procedure;
    GC_word descriptor = (GC_word)(-WORD_BYTES - GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT;
    GC_gcj_kind = GC_gcj_debug_kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
}
