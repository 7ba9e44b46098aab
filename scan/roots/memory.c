#include "scan/roots/memory.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/sys.h"
#include "base/window.h"
#include "scan/os/alone.h"
#include "scan/os/held_fd.h"
#include "scan/os/mappings.h"
#include "scan/os/pagemap.h"
#include "scan/os/probe.h"
#include "scan/os/seccomp.h"
#include "scan/roots/survey.h"
#include "scan/stop/world.h"

#include <sys/single_threaded.h>
#include <sys/uio.h>

/* Asking the kernel which pages are touched costs less than reading this much. */
#define LONG_RANGE_BYTES (256 * KIB)

/* Pages are probed this far ahead of the visitor, so that they are still in the cache. */
#define VIEW_BYTES (256 * KIB)
#define COPY_BYTES (16 * KIB)

/* How the program's memory is reached, from the first use until memory_release. */
static struct {
    enum { ACCESS_UNDECIDED, ACCESS_DIRECT, ACCESS_BY_KERNEL, ACCESS_NONE } way;
    bool careful;      /* touching an absent page may wait for a stopped thread */
    bool is_protected; /* some of the heap is PROT_NONE */
    long pagemap;
    long tid;
} reader;

struct reading {
    struct range range;
    view_visitor *visit;
    void *context;
    bool complete;
    bool shared;
    bool is_protected;
};

static bool heap_is_protected(void)
{
    struct range heap = window_heap_used();
    size_t count = 0;
    const struct mapping *mapping = mappings_from(heap.start, &count);
    for (; count-- && mapping->range.start < heap.end; mapping++)
        if (!mapping->protection)
            return true;
    return false;
}

bool memory_prepare(void)
{
    if (reader.way == ACCESS_DIRECT)
        return true;
    if (!world_is_stopped() && reader.way != ACCESS_UNDECIDED)
        return false;
    GENC_ASSERT(world_is_entered_here());
    world_add_cleanup(memory_release);
    if (alone_is_certain()) {
        reader.way = probe_arm() ? ACCESS_DIRECT : ACCESS_NONE;
        reader.careful = (world_is_stopped() ? survey_take() : survey_latest())->userfault;
    } else {
        reader.tid = sys_call(SYS_gettid);
        reader.way =
            seccomp_allows(SYS_process_vm_readv, reader.tid) ? ACCESS_BY_KERNEL : ACCESS_NONE;
        reader.careful = survey_latest()->userfault;
    }
    reader.is_protected = world_is_stopped() && heap_is_protected();
    reader.careful |= survey_userfault_noted();
    reader.pagemap = pagemap_descriptor();
    return reader.way == ACCESS_DIRECT;
}

bool memory_prepare_blindly(void)
{
    if (!__libc_single_threaded || survey_userfault_noted() || reader.way != ACCESS_UNDECIDED ||
        !probe_arm())
        return false;
    world_add_cleanup(memory_release);
    reader = (__typeof__(reader)){.way = ACCESS_DIRECT, .pagemap = -EBADF};
    return true;
}

void memory_reopen(void)
{
    reader.pagemap = pagemap_descriptor();
}

void memory_release(void)
{
    if (reader.way == ACCESS_DIRECT)
        probe_disarm();
    reader.way = ACCESS_UNDECIDED;
    mappings_forget();
    held_fd_settle();
}

/* A page that faults although its mapping is accessible holds nothing: it is a guard, or lies
 * beyond the end of its file. */
static GENC_COLD bool unprotect(uintptr_t page, struct reading *reading)
{
    static struct lock table_lock; /* The table may have to be read again, on any helper. */
    size_t count = 0;
    lock_acquire(&table_lock);
    bool listed = mappings_all(&count);
    lock_release(&table_lock);
    const struct mapping *mapping = listed ? mappings_find(page) : NULL;
    if (!listed || (mapping && !mappings_unprotect(mapping)))
        reading->complete = false;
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
        /* A fault that can be foreseen is avoided, since a debugger would stop at it. */
        bool readable =
            (!reading->is_protected && probe_readable(page)) || unprotect(page, reading);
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
    return sys_call(SYS_process_vm_readv, reader.tid, &local, 1, &remote, 1, 0) == (long)bytes;
}

static void read_by_kernel(struct range pages, void *context)
{
    struct reading *reading = context;
    visit_copies(range_overlap(pages, reading->range), copy_by_kernel, reading);
}

static GENC_NOINLINE bool visit_slowly(struct reading *reading)
{
    range_visitor *read = memory_prepare() ? read_directly : read_by_kernel;
    if (reader.way == ACCESS_NONE)
        return false;
    reading->is_protected = reader.is_protected;
    struct range pages = range_pages(reading->range);
    if ((reader.careful || range_bytes(pages) >= LONG_RANGE_BYTES) && reader.pagemap >= 0)
        pages.start = pagemap_touched(reader.pagemap, pages, true, read, reading);
    if (range_bytes(pages) && reader.careful)
        return false;
    read(pages, reading);
    return reading->complete;
}

bool memory_visit(struct range range, view_visitor *visit, void *context)
{
    struct reading reading = {range, visit, context, .complete = true,
                              .is_protected = reader.is_protected};
    if (reader.way != ACCESS_DIRECT || reader.careful || range_bytes(range) >= LONG_RANGE_BYTES)
        return visit_slowly(&reading);
    read_directly(range, &reading);
    return reading.complete;
}

static void widen(struct range pages, void *context)
{
    struct range *hull = context;
    *hull = (struct range){hull->end ? hull->start : pages.start, pages.end};
}

struct range memory_trim(struct range range)
{
    struct range pages = range_pages(range);
    struct range hull = {0};
    memory_prepare();
    if (reader.pagemap < 0 ||
        pagemap_touched(reader.pagemap, pages, true, widen, &hull) < pages.end)
        return range;
    return range_overlap(range, hull);
}

bool memory_visit_touched(struct range range, const struct mapping *mapping, view_visitor *visit,
                          void *context)
{
    GENC_ASSERT(reader.way == ACCESS_DIRECT);
    struct reading reading = {range,
                              visit,
                              context,
                              .complete = true,
                              .shared = mapping->shared,
                              .is_protected = !mapping->protection};
    read_directly(range, &reading);
    return reading.complete;
}
