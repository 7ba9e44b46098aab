#include "scan/memory.h"

#include "base/lock.h"
#include "base/own.h"
#include "base/sys.h"
#include "scan/descriptor.h"
#include "scan/kernel.h"
#include "scan/mappings.h"
#include "scan/pagemap.h"
#include "scan/probe.h"
#include "scan/sandbox.h"
#include "scan/world.h"

#include <sys/mman.h>
#include <sys/uio.h>

/* Asking the kernel which pages are touched costs less than reading this much. */
#define LONG_RANGE_BYTES (256 * KIB)

/* Pages are probed this far ahead of the visitor, so that they are still in the cache. */
#define VIEW_BYTES (256 * KIB)
#define COPY_BYTES (16 * KIB)

/* How the program's memory is reached, from the first use until memory_release. */
static struct {
    enum { ACCESS_UNDECIDED, ACCESS_DIRECT, ACCESS_BY_KERNEL, ACCESS_NONE } way;
    bool careful; /* touching an absent page may wait for a stopped thread */
    long pagemap;
    long tid;
} reach;

/* PROT_NONE mappings that are readable for now. */
static struct own_buffer unveiled;
static size_t unveiled_count;

struct reading {
    struct range range;
    view_visitor *visit;
    void *context;
    bool complete;
    bool shared;
};

bool memory_prepare(void)
{
    if (reach.way == ACCESS_DIRECT)
        return true;
    if (!world_is_stopped() && reach.way != ACCESS_UNDECIDED)
        return false;
    if (world_is_stopped() || descriptor_count_threads() == 1) {
        reach.way = probe_arm() ? ACCESS_DIRECT : ACCESS_NONE;
        reach.careful = (world_is_stopped() ? kernel_survey() : kernel_last_survey())->userfault;
    } else {
        reach.tid = sys_call(SYS_gettid);
        reach.way =
            sandbox_allows(SYS_process_vm_readv, reach.tid) ? ACCESS_BY_KERNEL : ACCESS_NONE;
        reach.careful = kernel_last_survey()->userfault;
    }
    reach.careful |= kernel_userfault_noted();
    reach.pagemap = pagemap_descriptor();
    return reach.way == ACCESS_DIRECT;
}

void memory_before_remap(void)
{
    for (const struct range *range = unveiled.data; unveiled_count; unveiled_count--, range++)
        sys_call(SYS_mprotect, range->start, range_bytes(*range), PROT_NONE);
    mappings_forget();
}

void memory_release(void)
{
    memory_before_remap();
    if (reach.way == ACCESS_DIRECT)
        probe_disarm();
    reach.way = ACCESS_UNDECIDED;
    kernel_forget();
}

/* The whole mapping changes, so that neither it nor a huge page is split. */
static bool unveil(struct range range)
{
    if (unveiled_count && ((struct range *)unveiled.data)[unveiled_count - 1].start == range.start)
        return true;
    if (!own_reserve(&unveiled, (unveiled_count + 1) * sizeof range) ||
        sys_call(SYS_mprotect, range.start, range_bytes(range), PROT_READ) < 0)
        return false;
    ((struct range *)unveiled.data)[unveiled_count++] = range;
    return true;
}

/* After a fault. A page that faults although its mapping is accessible holds nothing: it is a
 * guard, or lies beyond the end of its file. */
static GENC_COLD bool recover(uintptr_t page, struct reading *reading)
{
    static struct lock unveiling;
    lock_acquire(&unveiling);
    size_t count = 0;
    const struct mapping *mapping = mappings_find(page);
    if (!mappings_all(&count) || (mapping && !mapping->protection && !unveil(mapping->range)))
        reading->complete = false;
    lock_release(&unveiling);
    return probe_readable(page);
}

static GENC_NOINLINE void visit_copies(struct range range, bool (*copy)(void *, uintptr_t, size_t),
                                       struct reading *reading)
{
    _Alignas(64) unsigned char buffer[COPY_BYTES + 64];
    for (uintptr_t end = range.start; end < range.end; range.start = end - VIEW_OVERLAP_BYTES) {
        end = GENC_MIN(end + COPY_BYTES, range.end);
        unsigned char *bytes = buffer + range.start % 8;
        if (!copy(bytes, range.start, end - range.start)) {
            reading->complete = false;
            return;
        }
        reading->visit(&(struct view){range.start, bytes, end - range.start}, reading->context);
    }
}

/* Visits the part of `pages` that was asked for. */
static void read_directly(struct range pages, void *context)
{
    struct reading *reading = context;
    struct range range = range_overlap(pages, reading->range);
    uintptr_t start = range.start;
    for (uintptr_t next = start; next < range.end;) {
        uintptr_t page = next;
        next = GENC_MIN(align_down(page, PAGE_BYTES) + PAGE_BYTES, range.end);
        bool readable = probe_readable(page) || recover(page, reading);
        if (readable && next < range.end && next - start < VIEW_BYTES)
            continue;
        uintptr_t end = readable ? next : page;
        if (reading->shared)
            visit_copies((struct range){start, end}, probe_copy, reading);
        else if (end > start)
            reading->visit(&(struct view){start, (const void *)start, end - start},
                           reading->context);
        start = readable ? next - VIEW_OVERLAP_BYTES : next;
    }
}

static bool copy_by_kernel(void *to, uintptr_t from, size_t bytes)
{
    struct iovec local = {to, bytes};
    struct iovec remote = {(void *)from, bytes};
    return sys_call(SYS_process_vm_readv, reach.tid, &local, 1, &remote, 1, 0) == (long)bytes;
}

static void read_by_kernel(struct range pages, void *context)
{
    struct reading *reading = context;
    visit_copies(range_overlap(pages, reading->range), copy_by_kernel, reading);
}

static GENC_NOINLINE bool visit_slowly(struct reading *reading)
{
    range_visitor *read = memory_prepare() ? read_directly : read_by_kernel;
    if (reach.way == ACCESS_NONE)
        return false;
    struct range pages = range_pages(reading->range);
    if ((reach.careful || range_bytes(pages) >= LONG_RANGE_BYTES) && reach.pagemap >= 0)
        pages.start = pagemap_touched(reach.pagemap, pages, true, read, reading);
    if (range_bytes(pages) && reach.careful)
        return false;
    read(pages, reading);
    return reading->complete;
}

bool memory_visit(struct range range, view_visitor *visit, void *context)
{
    struct reading reading = {range, visit, context, .complete = true};
    if (reach.way != ACCESS_DIRECT || reach.careful || range_bytes(range) >= LONG_RANGE_BYTES)
        return visit_slowly(&reading);
    read_directly(range, &reading);
    return reading.complete;
}

bool memory_visit_touched(struct range range, bool shared, view_visitor *visit, void *context)
{
    struct reading reading = {range, visit, context, .complete = true, .shared = shared};
    read_directly(range, &reading);
    return reading.complete;
}
