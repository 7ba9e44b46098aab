/* The process's mappings outside genc's own window, in address order. The table is read at most
 * once per stop, and only while no thread of the program runs. */
#pragma once

#include "base/range.h"

/* What only smaps tells. Reading it walks every page table, so it is read on demand. */
struct mapping_usage {
    size_t anonymous_bytes; /* resident private copies */
    size_t swapped_bytes;
    bool userfault; /* a userfaultfd supplies the absent pages */
    bool markers;   /* and some of those may look swapped out */
};

struct mapping {
    struct range range;
    int protection; /* PROT_ bits */
    bool shared;
    unsigned device_major;
    uint64_t inode; /* 0 for anonymous memory */
    uint64_t offset;
    const char *name;
    struct mapping_usage usage; /* see mappings_usage */
};

/* NULL when /proc cannot be read. */
const struct mapping *mappings_all(size_t *count);

/* Those that end above `address`. */
const struct mapping *mappings_from(uintptr_t address, size_t *count);

/* The mapping that holds `address`, or NULL. */
const struct mapping *mappings_find(uintptr_t address);

/* NULL on failure. */
const struct mapping_usage *mappings_usage(const struct mapping *mapping);

void mappings_forget(void);
