/* Calls that differ from the plain ones only in hints or debugging. Blocks have no debug header. */
#include "libgc/blocks.h"
#include "libgc/messages.h"

/* The file and line of the caller. */
#define PLACE UNUSED const char *file, UNUSED int line

#define VARIANT(type, name, parameters, call)                                                      \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        return call;                                                                               \
    }

/* clang-format off */
VARIANT(void *, GC_malloc_ignore_off_page, (size_t size), GC_malloc(size))
VARIANT(void *, GC_malloc_stubborn, (size_t size), GC_malloc(size))
VARIANT(void *, GC_malloc_atomic_ignore_off_page, (size_t size), GC_malloc_atomic(size))
VARIANT(void *, GC_malloc_kind, (size_t size, int kind), GC_generic_malloc(size, kind))
VARIANT(void *, GC_malloc_kind_global, (size_t size, int kind), GC_generic_malloc(size, kind))
VARIANT(void *, GC_generic_malloc_ignore_off_page, (size_t size, int kind),
        GC_generic_malloc(size, kind))
VARIANT(void *, GC_generic_or_special_malloc, (size_t size, int kind),
        GC_generic_malloc(size, kind))
VARIANT(void *, GC_gcj_malloc_ignore_off_page, (size_t size, void *type), GC_gcj_malloc(size, type))
VARIANT(void *, GC_malloc_explicitly_typed_ignore_off_page, (size_t size, GC_word descriptor),
        GC_malloc_explicitly_typed(size, descriptor))

VARIANT(void *, GC_debug_malloc, (size_t size, PLACE), GC_malloc(size))
VARIANT(void *, GC_debug_malloc_replacement, (size_t size), GC_malloc(size))
VARIANT(void *, GC_debug_malloc_stubborn, (size_t size, PLACE), GC_malloc(size))
VARIANT(void *, GC_debug_malloc_ignore_off_page, (size_t size, PLACE), GC_malloc(size))
VARIANT(void *, GC_debug_malloc_atomic, (size_t size, PLACE), GC_malloc_atomic(size))
VARIANT(void *, GC_debug_malloc_atomic_ignore_off_page, (size_t size, PLACE),
        GC_malloc_atomic(size))
VARIANT(void *, GC_debug_malloc_uncollectable, (size_t size, PLACE), GC_malloc_uncollectable(size))
VARIANT(void *, GC_debug_malloc_atomic_uncollectable, (size_t size, PLACE),
        GC_malloc_atomic_uncollectable(size))
VARIANT(void *, GC_debug_generic_or_special_malloc, (size_t size, int kind, PLACE),
        GC_generic_malloc(size, kind))
VARIANT(void *, GC_debug_gcj_malloc, (size_t size, void *type, PLACE), GC_gcj_malloc(size, type))
VARIANT(void *, GC_debug_realloc, (void *block, size_t size, PLACE), GC_realloc(block, size))
VARIANT(void *, GC_debug_realloc_replacement, (void *block, size_t size), GC_realloc(block, size))
VARIANT(char *, GC_debug_strdup, (const char *text, PLACE), GC_strdup(text))
VARIANT(char *, GC_debug_strndup, (const char *text, size_t limit, PLACE), GC_strndup(text, limit))
VARIANT(size_t, GC_get_debug_header_size, (void), 0)

/* Boehm allows these checks to pass where it cannot tell. */
VARIANT(void *, GC_is_visible, (void *pointer), pointer)
VARIANT(void *, GC_is_valid_displacement, (void *pointer), pointer)
/* clang-format on */

EXPORT size_t GC_debug_header_size;

EXPORT void GC_debug_free(void *block)
{
    GC_free(block);
}

EXPORT void GC_ptr_store_and_dirty(void *place, const void *pointer)
{
    *(const void **)place = pointer;
}

EXPORT void GC_debug_ptr_store_and_dirty(void *place, const void *pointer)
{
    GC_ptr_store_and_dirty(place, pointer);
}

static void report_different_blocks(UNUSED void *first, UNUSED void *second)
{
    messages_stop("GC_same_obj", "the pointers are not into the same block");
}

EXPORT void (*GC_same_obj_print_proc)(void *, void *) = report_different_blocks;
EXPORT void (*GC_is_valid_displacement_print_proc)(void *), (*GC_is_visible_print_proc)(void *);

EXPORT void *GC_same_obj(void *first, void *second)
{
    if (GC_base(first) != GC_base(second))
        GC_same_obj_print_proc(first, second);
    return first;
}

EXPORT void *GC_pre_incr(void **place, ptrdiff_t bytes)
{
    return *place = GC_same_obj((char *)*place + bytes, *place);
}

EXPORT void *GC_post_incr(void **place, ptrdiff_t bytes)
{
    void *before = *place;
    GC_pre_incr(place, bytes);
    return before;
}
