/* Names that depend on where they are kept: an offset from, or an XOR with, the address of their
 * own word or block. In a block these are small integers, and only a block's very start counts. */
#pragma once

#include "gc/collect/names/name.h"

enum { RELATIONS_ALL = (1 << NAME_UNRELATED) - 1 };

/* A small integer in a block. */
struct offset {
    uintptr_t at;
    int64_t value;
    size_t width_bytes;
};

/* A bit for each relation under which it leads to a block's start, or where no offset would. */
struct leads {
    uint8_t hits, misses;
};

struct leads relative_names_try(uintptr_t at, int64_t offset, unsigned relations);

/* Reports its hits, and notes it if it may be an XOR list's link. */
void relative_names_report(struct name_search *search, const struct view *view,
                           struct offset offset, unsigned hits, unsigned refuted);

/* A word at `at`, in a block or a root, that is no such small integer. */
void relative_names_decode_wide(struct name_search *search, const struct view *view, uintptr_t at,
                                uint64_t word);

enum recurrence {
    RECURS_NOT,
    RECURS_IN_TABLE, /* where offsets from any other base would recur just as well */
    RECURS,
    RECURS_ALIKE, /* they name blocks of one call site */
};

/* Whether this integer and those in like places, in the blocks or records around, all name blocks.
 * Only the name's view, source, relation and width are read. */
enum recurrence relative_names_recur(const struct name *name);
