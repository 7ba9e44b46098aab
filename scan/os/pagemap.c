#include "scan/os/pagemap.h"

#include "base/sys.h"
#include "scan/os/file.h"
#include "scan/os/held_fd.h"
#include "scan/os/runs.h"
#include "scan/os/seccomp.h"

#include <linux/ioctl.h>

struct scan_region {
    uint64_t start, end, categories;
};

struct scan_request {
    uint64_t size, flags;
    uint64_t start, end, walk_end;
    uint64_t regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, returned;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)

#define ENTRY_PRESENT ((uint64_t)1 << 63)
#define ENTRY_SWAPPED ((uint64_t)1 << 62)
#define ENTRY_FILE ((uint64_t)1 << 61)

/* Under the 512 at which the kernel restarts its walk and may misreport where it ended. */
enum { BATCH = 256 };

long pagemap_descriptor(void)
{
    return held_fd_get(HELD_FD_PAGEMAP, file_open, "/proc/thread-self/pagemap");
}

static struct scan_request request_for(struct range range, struct pagemap_query query)
{
    /* The kernel has a fast path for a query that asks for and returns only "written". */
    return (struct scan_request){.size = sizeof(struct scan_request),
                                 .flags = query.flags,
                                 .start = range.start,
                                 .end = range.end,
                                 .inverted = query.none_of,
                                 .all_of = query.all_of | query.none_of,
                                 .any_of = query.any_of,
                                 .returned = query.all_of | query.none_of};
}

uintptr_t pagemap_scan(long pagemap, struct range range, struct pagemap_query query,
                       range_visitor *visit, void *context)
{
    struct scan_region regions[BATCH];
    while (range.start < range.end) {
        struct scan_request request = request_for(range, query);
        request.regions = (uintptr_t)regions;
        request.region_count = BATCH;
        long count = sys_call(SYS_ioctl, pagemap, SCAN_IOCTL, &request);
        if (count < 0 || request.walk_end <= range.start)
            break;
        for (long i = 0; i < count; i++)
            visit((struct range){regions[i].start, regions[i].end}, context);
        range.start = request.walk_end;
    }
    return range.start;
}

/* Guard pages look swapped out. Since Linux 6.15 they can be left out without a fault. */
static unsigned guard_category(long pagemap)
{
    static int category = -1;
    if (GENC_LOAD(category) < 0) {
        struct scan_request request =
            request_for((struct range){0}, (struct pagemap_query){.all_of = PAGEMAP_GUARD});
        bool known = sys_call(SYS_ioctl, pagemap, SCAN_IOCTL, &request) == 0;
        GENC_STORE(category, known ? PAGEMAP_GUARD : 0);
    }
    return (unsigned)GENC_LOAD(category);
}

struct pagemap_query pagemap_touched_query(long pagemap, bool with_files)
{
    return (struct pagemap_query){.any_of = PAGEMAP_PRESENT | PAGEMAP_SWAPPED,
                                  .none_of = PAGEMAP_ZERO | guard_category(pagemap) |
                                             (with_files ? 0 : PAGEMAP_FILE)};
}

static uintptr_t read_entries(long pagemap, struct range range, bool with_files, struct runs *runs)
{
    while (range.start < range.end) {
        uint64_t entries[4 * BATCH] = {0};
        size_t count = GENC_MIN(range_bytes(range) / PAGE_BYTES, GENC_COUNT(entries));
        long got = sys_call(SYS_pread64, pagemap, entries, count * sizeof *entries,
                            range.start / PAGE_BYTES * sizeof *entries);
        /* A running thread may have put another file at that number. */
        if (got <= 0 || !held_fd_is_at((int)pagemap))
            break;
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, range.start += PAGE_BYTES)
            if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED) &&
                (with_files || !(entries[i] & ENTRY_FILE)))
                runs_add_page(runs, range.start);
    }
    runs_finish(runs);
    return range.start;
}

uintptr_t pagemap_touched(long pagemap, struct range range, bool with_files, range_visitor *visit,
                          void *context)
{
    range.start =
        pagemap_scan(pagemap, range, pagemap_touched_query(pagemap, with_files), visit, context);
    return read_entries(pagemap, range, with_files,
                        &(struct runs){.visit = visit, .context = context});
}

uintptr_t pagemap_resident(struct range range, range_visitor *visit, void *context)
{
    struct runs runs = {.visit = visit, .context = context};
    unsigned char resident[4096] = {0};
    bool allowed = seccomp_allows(SYS_mincore, (long)range.start);
    while (allowed && range.start < range.end) {
        size_t count = GENC_MIN(range_bytes(range) / PAGE_BYTES, sizeof resident);
        if (sys_call(SYS_mincore, range.start, count * PAGE_BYTES, resident) < 0)
            break;
        for (size_t i = 0; i < count; i++, range.start += PAGE_BYTES)
            if (resident[i] & 1)
                runs_add_page(&runs, range.start);
    }
    runs_finish(&runs);
    return range.start;
}
