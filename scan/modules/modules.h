/* The table of modules: every one that has been asked about, unloaded ones included. A module that
 * is loaded again at the same address keeps its number. Callers take turns under a lock of their
 * own. The loader's lock is never taken, so all this can run inside malloc or a stop. */
#pragma once

#include "base/range.h"
#include "format/snapshot.h"

#include <limits.h>

struct module {
    struct snapshot_module record; /* without path_text */
    const void *link_map;          /* NULL while unloaded */
    const void *frame_table;       /* for frame_rule_find */
    struct range data;             /* its last writable segment */
    char path[PATH_MAX];
};

/* The number of the loaded module that holds `address`, or SNAPSHOT_NONE. */
uint32_t modules_find(uintptr_t address);

/* Valid until the next modules_find. */
const struct module *modules_get(uint32_t number);

/* Stores the data of at most `capacity` loaded modules other than genc, and returns their count. */
size_t modules_list_data(struct range *data, size_t capacity);

/* Notes which modules have been unloaded since the last call, and returns whether any have. */
bool modules_refresh(void);

/* Where the module that holds `address` is mapped; empty if there is none. Needs no lock. */
struct range modules_extent(uintptr_t address);
