/* Growing arrays, and libiberty's allocators and tables, which exit when memory runs out. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Otherwise libiberty declares these again, differently from glibc. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define ARRAY_ITEM_BYTES(array) sizeof(__typeof__(*(array).items))

/* Appends an item. Pointers to the other items become stale. */
#define ARRAY_PUSH(array, ...)                                                                     \
    ((array).items = array_with_room((array).items, (array).count, &(array).capacity,              \
                                     ARRAY_ITEM_BYTES(array)),                                     \
     (array).items[(array).count++] = __VA_ARGS__)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, ARRAY_ITEM_BYTES(array), compare)         \
                   : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *array_with_room(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 1;
    return xrealloc(items, *capacity * item_bytes);
}

/* New strings. libiberty's own versions guess the length, and overflow on formats such as %zu. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *formatted(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *vformatted(const char *format,
                                                                        va_list arguments);
#pragma GCC poison xasprintf xvasprintf
