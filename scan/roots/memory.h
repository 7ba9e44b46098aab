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

/* Consecutive views share this many bytes, so that no pointer or encoded one is missed. */
enum { VIEW_OVERLAP_BYTES = 63 };

typedef void view_visitor(const struct view *view, void *context);

/* Inside world_enter, whether or not the world is stopped; also on helpers. Visits all of
 * `range` that may hold anything but zeros, pages that the program protected included. Cheap for
 * a few pages; skips untouched pages of a long range.
 * False means that some contents could not be read. */
bool memory_visit(struct range range, view_visitor *visit, void *context);

/* As for memory_visit. The part of `range` from its first touched page to its last; may be empty.
 */
struct range memory_trim(struct range range);

/* Inside world_enter, and before helpers start. True if no thread of the program runs and
 * memory can be read in place. The first memory_visit calls it too. */
bool memory_prepare(void);

/* World stopped. As memory_prepare, but asks the kernel nothing, so untouched pages are read too.
 * Only for a program that has never had a second thread, which an absent page could wait for. */
bool memory_prepare_blindly(void);

struct mapping;

/* After memory_prepare returned true. As memory_visit, for pages of `mapping` that are known to be
 * touched. Shared ones are copied, since another process may truncate them at any time. */
bool memory_visit_touched(struct range range, const struct mapping *mapping, view_visitor *visit,
                          void *context);

/* In a copy of the process, which has closed its parent's descriptors. */
void memory_reopen(void);

/* Before the program runs again. Undoes what the calls above changed, and forgets what they saw. */
void memory_release(void);
