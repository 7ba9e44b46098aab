/* A typed, growable array in genc's own memory. All zero is empty. It takes no lock, and growing
 * moves the items.
 *
 *     static struct ARRAY(struct range) ranges;    one array
 *     struct frames ARRAY(uintptr_t);              a named type, to pass around
 *
 * Read `items[0..count)` directly, and lower `count` to drop items. Each macro takes the array's
 * address, and evaluates its arguments once. One that cannot get memory leaves the items as they
 * were and sets `has_failed`, so a caller may add many and check once. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_FIELDS(type)                                                                         \
    __typeof__(type) *items;                                                                       \
    size_t count;                                                                                  \
    size_t capacity;                                                                               \
    bool has_failed

struct array {
    ARRAY_FIELDS(void);
};

#define ARRAY(type)                                                                                \
    {                                                                                              \
        union {                                                                                    \
            struct {                                                                               \
                ARRAY_FIELDS(type);                                                                \
            };                                                                                     \
            struct array untyped;                                                                  \
        };                                                                                         \
    }

/* Text, or the contents of a file. */
struct byte_array ARRAY(char);

/* Makes room for `total` items in all, and leaves `count` alone. Growing keeps the whole old
 * capacity's contents, and the new room is zero. */
#define ARRAY_RESERVE(array, total) array_reserve(ARRAY_UNTYPED(array), total)

/* Adds one item. */
#define ARRAY_PUSH(array, ...)                                                                     \
    ({                                                                                             \
        __auto_type pushed_to = (array);                                                           \
        __typeof__(*pushed_to->items) pushed = __VA_ARGS__;                                        \
        bool has_room = pushed_to->count < pushed_to->capacity ||                                  \
                        ARRAY_RESERVE(pushed_to, pushed_to->count + 1);                            \
        if (has_room)                                                                              \
            pushed_to->items[pushed_to->count++] = pushed;                                         \
        has_room;                                                                                  \
    })

/* Replaces the `removed` items from `index` on with `added` items copied from `source`, which lies
 * outside the array, or zeroed if it is NULL. */
#define ARRAY_SPLICE(array, index, removed, source, added)                                         \
    array_splice(ARRAY_UNTYPED(array), index, removed, source, added)

/* Adds `added` items at the end, as ARRAY_SPLICE does. */
#define ARRAY_APPEND(array, source, added) array_append(ARRAY_UNTYPED(array), source, added)

/* Sets `count`. Items that this adds are zero. */
#define ARRAY_RESIZE(array, total) array_resize(ARRAY_UNTYPED(array), total)

/* Empties the array and forgets a failure, but keeps its memory. */
#define ARRAY_CLEAR(array) array_clear(&(array)->untyped)

/* Gives the memory back, and leaves the array all zero. */
#define ARRAY_RELEASE(array) array_release(ARRAY_UNTYPED(array))

/* A loop with `item` pointing to each item in turn. It evaluates `array` on every pass, and its
 * body must not add to the array. */
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array)->items) *(item) = (array)->items;                                     \
         (size_t)((item) - (array)->items) < (array)->count; (item)++)

#define ARRAY_UNTYPED(array) &(array)->untyped, sizeof(__typeof__(*(array)->items))

bool array_reserve(struct array *array, size_t item_bytes, size_t total);
bool array_splice(struct array *array, size_t item_bytes, size_t index, size_t removed,
                  const void *source, size_t added);
bool array_append(struct array *array, size_t item_bytes, const void *source, size_t added);
bool array_resize(struct array *array, size_t item_bytes, size_t total);
void array_clear(struct array *array);
void array_release(struct array *array, size_t item_bytes);
