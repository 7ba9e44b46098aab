#include "base/array.h"

#include "base/check.h"
#include "base/own.h"
#include "base/window.h"

#include <string.h>

enum { MIN_BYTES = 512 };

bool array_reserve(struct array *array, size_t item_bytes, size_t total)
{
    if (total <= array->capacity)
        return true;
    size_t capacity = 0;
    void *items = NULL;
    if (total <= WINDOW_BYTES / item_bytes) {
        size_t bytes = MIN_BYTES;
        while (bytes < total * item_bytes)
            bytes *= 2;
        capacity = bytes / item_bytes;
        items = own_alloc(capacity * item_bytes);
    }
    if (!items) {
        array->has_failed = true;
        return false;
    }
    struct array outgrown = *array;
    if (outgrown.items)
        memcpy(items, outgrown.items, outgrown.capacity * item_bytes);
    /* A thread that is stopped or forked here leaves an array that can be read. */
    GENC_ORDER();
    array->items = items;
    GENC_ORDER();
    array->capacity = capacity;
    array_release(&outgrown, item_bytes);
    return true;
}

bool array_splice(struct array *array, size_t item_bytes, size_t index, size_t removed,
                  const void *source, size_t added)
{
    GENC_ASSERT(index <= array->count && removed <= array->count - index);
    size_t total;
    if (__builtin_add_overflow(array->count - removed, added, &total))
        total = SIZE_MAX;
    if (!array_reserve(array, item_bytes, total))
        return false;
    if (!array->items)
        return true;
    char *place = (char *)array->items + index * item_bytes;
    size_t following = array->count - index - removed;
    if (following)
        memmove(place + added * item_bytes, place + removed * item_bytes, following * item_bytes);
    if (source)
        memcpy(place, source, added * item_bytes);
    else
        memset(place, 0, added * item_bytes);
    array->count = total;
    return true;
}

bool array_append(struct array *array, size_t item_bytes, const void *source, size_t added)
{
    return array_splice(array, item_bytes, array->count, 0, source, added);
}

bool array_resize(struct array *array, size_t item_bytes, size_t total)
{
    if (total > array->count)
        return array_append(array, item_bytes, NULL, total - array->count);
    array->count = total;
    return true;
}

void array_clear(struct array *array)
{
    array->count = 0;
    array->has_failed = false;
}

void array_release(struct array *array, size_t item_bytes)
{
    struct array released = *array;
    *array = (struct array){0};
    own_free(released.items, released.capacity * item_bytes);
}
