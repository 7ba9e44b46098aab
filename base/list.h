/* A growing array of equal items in genc's own memory. All zero is empty. */
#pragma once

#include "base/compiler.h"
#include "base/own.h"
#include "base/range.h"

#include <string.h>

struct list {
    struct own_buffer buffer;
    size_t bytes;
    bool has_failed; /* memory ran out, and something was not added */
};

static inline bool list_append(struct list *list, const void *data, size_t bytes)
{
    if (list->bytes + bytes > list->buffer.capacity_bytes &&
        !own_reserve(&list->buffer, list->bytes + bytes)) {
        list->has_failed = true;
        return false;
    }
    if (bytes)
        memcpy((char *)list->buffer.data + list->bytes, data, bytes);
    list->bytes += bytes;
    return true;
}

static inline void list_release(struct list *list)
{
    own_release(&list->buffer);
    *list = (struct list){0};
}

#define LIST_ADD(list, item) list_append(list, &(item), sizeof(item))
#define LIST_COUNT(list, type) ((uint32_t)((list)->bytes / sizeof(type)))
#define LIST_ITEMS(list, type) ((type *)(list)->buffer.data)
