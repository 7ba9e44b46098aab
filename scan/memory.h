/* Reading the program's memory without ever faulting. */
#pragma once

#include "base/range.h"

/* Readable bytes that are, or are a copy of, the program's memory at `address`.
 * `bytes` and `address` are equal modulo 8. */
struct view {
    uintptr_t address;
    const unsigned char *bytes;
    size_t size;
};

/* May be abandoned at any load from the view, and be called again for parts of it. */
typedef void view_visitor(const struct view *view, void *context);

/* Inside world_enter, whether or not the world is stopped; also on crew helpers. Visits all of
 * `range` that may hold anything but zeros, pages that the program protected included. Views
 * overlap so that no eight consecutive bytes are missed. Cheap for a few pages; skips untouched
 * pages of a long range. False means that some contents could not be read. */
bool memory_visit(struct range range, view_visitor *visit, void *context);
