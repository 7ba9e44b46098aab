/* The kernel's view of each page, through /proc/self/pagemap. Inside world_enter. */
#pragma once

#include "base/range.h"

/* PAGEMAP_SCAN (Linux 6.7), declared here because older headers lack it. */
enum {
    PAGEMAP_TRACKED = 1 << 0,
    PAGEMAP_WRITTEN = 1 << 1,
    PAGEMAP_FILE = 1 << 2,
    PAGEMAP_PRESENT = 1 << 3,
    PAGEMAP_SWAPPED = 1 << 4,
    PAGEMAP_ZERO = 1 << 5,
    PAGEMAP_GUARD = 1 << 8,
};
enum { PAGEMAP_PROTECT = 1 << 0, PAGEMAP_MUST_BE_TRACKED = 1 << 1 };

struct pagemap_query {
    unsigned flags;
    unsigned all_of, any_of, none_of;
};

/* The held descriptor, good until the program runs again, or a negative errno. */
long pagemap_descriptor(void);

/* Visits the runs of matching pages, in order. Returns how far it got: range.end on success.
 * Pages may have been protected beyond that point. */
uintptr_t pagemap_scan(long pagemap, struct range range, struct pagemap_query query,
                       range_visitor *visit, void *context);

/* The pages that are present or swapped out. Pages that belong to a file or to shared memory count
 * only `with_files`. */
struct pagemap_query pagemap_touched_query(long pagemap, bool with_files);

/* Scans with that query. Where the kernel cannot, reads an entry for each page of the range. */
uintptr_t pagemap_touched(long pagemap, struct range range, bool with_files, range_visitor *visit,
                          void *context);

/* Visits the runs of the page-aligned `range` that mincore calls resident. For a file, that is
 * about its page cache. Returns how far it got. */
uintptr_t pagemap_resident(struct range range, range_visitor *visit, void *context);
