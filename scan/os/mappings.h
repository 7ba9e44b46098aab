/* The process's mappings other than genc's own tables, in address order. The table is read at most
 * once per stop, and only while no thread of the program runs. */
#pragma once

#include "base/array.h"
#include "base/range.h"

/* What only smaps tells. Reading it walks every page table, so it is read on demand. */
struct mapping_usage {
    size_t resident_bytes;  /* in the page table */
    size_t anonymous_bytes; /* resident private copies */
    size_t swapped_bytes;
    bool userfault; /* a userfaultfd supplies the absent pages */
    bool markers;   /* and some of those may look swapped out */
    bool is_undumped;
    bool is_device;
    int advice; /* MADV_NORMAL, MADV_RANDOM or MADV_SEQUENTIAL */
    bool is_wiped_by_fork;
};

struct mapping {
    struct range range;
    int protection; /* PROT_ bits */
    bool shared;
    bool unprotected;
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

typedef void mapping_usage_visitor(struct range range, const struct mapping_usage *usage,
                                   void *context);

/* Reads smaps afresh, and visits its entries in order. */
bool mappings_read_usage(mapping_usage_visitor *visit, void *context);

/* Whether it maps a character device or an object of the kernel's, which reading could affect. A
 * device that is not found under /dev shows only in its usage. */
bool mappings_is_device(const struct mapping *mapping);

/* Whether its file lives in memory, so that reading a hole fills it; and whether it is one that the
 * kernel made, to which every user may write. */
bool mappings_is_memory(const struct mapping *mapping);
bool mappings_is_nameless_memory(const struct mapping *mapping);

/* Makes a PROT_NONE mapping readable until mappings_forget. Helpers may call it. */
bool mappings_unprotect(const struct mapping *mapping);

/* False if the process cannot ever have written through this shared mapping. */
bool mappings_may_write(const struct mapping *mapping);

/* Inside world_enter, even while threads run. The kernel's list, unparsed. */
bool mappings_read_text(struct byte_array *text);

void mappings_forget(void);
