#include "scan/roots/touched.h"

#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/descriptor.h"
#include "scan/os/pagemap.h"
#include "scan/os/runs.h"
#include "scan/os/seccomp.h"
#include "scan/roots/kernel.h"

#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>

/* The most that is read blindly: of private memory, where an untouched page costs a page-table
 * entry, and of shared memory, where it costs a page. */
#define BLIND_PRIVATE_BYTES (4 * GIB)
#define BLIND_SHARED_BYTES (64 * MIB)

/* How much shared memory is mapped in at a time, to be read and unmapped again. */
#define BORROWED_BYTES (2 * MIB)

enum { ADVICE_POPULATE_READ = 22 };

static bool write_withdrawn;

void touched_note_protection(int protection)
{
    if (!(protection & PROT_WRITE))
        GENC_STORE(write_withdrawn, true);
}

uintptr_t touched_resident(struct range range, range_visitor *visit, void *context)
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

/* For a process that may no longer open its own pagemap. */
static bool private_by_usage(const struct mapping_usage *usage, struct range range,
                             range_visitor *visit, void *context)
{
    if (!usage->swapped_bytes)
        range.start = touched_resident(range, visit, context);
    if (!range_bytes(range))
        return true;
    if (usage->userfault || range_bytes(range) > usage->anonymous_bytes + BLIND_PRIVATE_BYTES)
        return false;
    visit(range, context);
    return true;
}

static bool private_in_mapping(long pagemap, const struct mapping *mapping, struct range range,
                               range_visitor *visit, void *context)
{
    if (pagemap < 0 || kernel_survey()->userfault || range_bytes(range) > BLIND_PRIVATE_BYTES) {
        const struct mapping_usage *usage = mappings_usage(mapping);
        if (!usage || usage->anonymous_bytes + usage->swapped_bytes == 0)
            return usage != NULL;
        if (pagemap < 0)
            return private_by_usage(usage, range, visit, context);
        struct pagemap_query present = {.all_of = PAGEMAP_PRESENT, .none_of = PAGEMAP_FILE};
        if (usage->markers)
            return !usage->swapped_bytes &&
                   pagemap_scan(pagemap, range, present, visit, context) == range.end;
    }
    return pagemap_touched(pagemap, range, false, visit, context) == range.end;
}

bool touched_private(long pagemap, struct range range, range_visitor *visit, void *context)
{
    /* As a rule, one call covers all the mappings. */
    if (pagemap >= 0 && !kernel_survey()->userfault)
        range.start =
            pagemap_scan(pagemap, range, pagemap_touched_query(pagemap, false), visit, context);
    size_t count = 0;
    const struct mapping *mapping = range_bytes(range) ? mappings_from(range.start, &count) : NULL;
    for (; count-- && mapping->range.start < range.end; mapping++)
        if (!private_in_mapping(pagemap, mapping, range_overlap(range, mapping->range), visit,
                                context))
            return false;
    return true;
}

static bool is_named_as_memory(const struct mapping *mapping)
{
    static const char names[][16] = {"/dev/zero",    "/dev/shm/", "/dev/hugepages/",
                                     "/memfd:",      "/SYSV",     "/anon_hugepage",
                                     "[anon_shmem:", "/secretmem"};
    for (size_t i = 0; i < GENC_COUNT(names); i++)
        if (text_after(mapping->name, names[i]))
            return true;
    return false;
}

bool touched_is_device(const struct mapping *mapping)
{
    static const char names[][8] = {"/dev/", "/sys/", "/proc/", "/[aio]", "/dmabuf", "[vvar"};
    bool device = mapping->inode && mapping->name[0] != '/';
    for (size_t i = 0; i < GENC_COUNT(names) && mapping->name[0]; i++)
        device |= text_after(mapping->name, names[i]) != NULL;
    return device && !is_named_as_memory(mapping);
}

/* Reading a hole in such a file fills it. */
static bool is_backed_by_memory(const struct mapping *mapping)
{
    if (is_named_as_memory(mapping) || mapping->name[0] != '/')
        return true;
    if (mapping->device_major)
        return false;
    char folder[PATH_MAX];
    struct statfs system = {0};
    text_format(folder, sizeof folder, "%.*s/", (int)(strrchr(mapping->name, '/') - mapping->name),
                mapping->name);
    sys_call(SYS_statfs, folder, &system);
    return system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC;
}

/* Shared pages outlive their page-table entries: after fork, MADV_DONTNEED or reclaim. */
struct shared_walk {
    range_visitor *visit;
    void *context;
    uintptr_t done;
    enum { ABSENT_NONE, ABSENT_CACHED, ABSENT_ALL } absent;
    bool may_read_blindly;
};

static bool would_fault(struct range range)
{
    return sys_call(SYS_madvise, range.start, range_bytes(range), ADVICE_POPULATE_READ) == -EFAULT;
}

/* Asking is much cheaper than a fault on each page beyond the end of a file. */
static void visit_existing(struct range range, const struct shared_walk *walk)
{
    struct runs runs = {walk->visit, walk->context, range};
    if (would_fault(range)) {
        runs.pending.end = range.start;
        for (uintptr_t page = range.start; page < range.end; page += PAGE_BYTES)
            if (!would_fault((struct range){page, page + PAGE_BYTES}))
                runs_add_page(&runs, page);
    }
    runs_finish(&runs);
}

static void borrow(struct range range, void *context)
{
    const struct shared_walk *walk = context;
    while (range.start < range.end) {
        uintptr_t end = GENC_MIN(range.end, range.start + BORROWED_BYTES);
        visit_existing((struct range){range.start, end}, walk);
        /* A fault maps its neighbours too, those just unmapped included. */
        uintptr_t start = GENC_MAX(walk->done, range.start - BORROWED_BYTES);
        sys_call(SYS_madvise, start, end - start, MADV_DONTNEED);
        range.start = end;
    }
}

static void visit_mapped(struct range mapped, void *context)
{
    struct shared_walk *walk = context;
    struct range absent = {walk->done, mapped.start};
    if (walk->absent == ABSENT_CACHED && range_bytes(absent))
        absent.start = touched_resident(absent, borrow, walk);
    if (walk->absent != ABSENT_NONE && walk->may_read_blindly)
        borrow(absent, walk);
    if (range_bytes(mapped))
        walk->visit(mapped, walk->context);
    walk->done = mapped.end;
}

static bool swap_is_used(void)
{
    static struct own_buffer text;
    if (descriptor_read("/proc/swaps", &text) <= 0)
        return true;
    const char *first_end = strchr(text.data, '\n');
    return !first_end || first_end[1];
}

bool touched_shared(long pagemap, const struct mapping *mapping, struct range range,
                    range_visitor *visit, void *context)
{
    bool small = range_bytes(mapping->range) <= BLIND_SHARED_BYTES;
    bool in_memory = is_backed_by_memory(mapping);
    /* Databases map gigabytes for reading, from files that they opened for writing. */
    bool only_read =
        !small && !in_memory && mapping->protection == PROT_READ && !GENC_LOAD(write_withdrawn);
    if (only_read || !mappings_may_write(mapping))
        return true;
    struct shared_walk walk = {visit, context, range.start, ABSENT_CACHED, small};
    if (!in_memory && small)
        walk.absent = ABSENT_ALL;
    if (in_memory && (kernel_survey()->userfault || swap_is_used())) {
        const struct mapping_usage *usage = mappings_usage(mapping);
        if (!usage || (usage->swapped_bytes && (usage->userfault || !small)) ||
            (usage->userfault && pagemap < 0))
            return false;
        if (usage->userfault || usage->swapped_bytes)
            walk.absent = usage->userfault ? ABSENT_NONE : ABSENT_ALL;
    }
    if (pagemap < 0) {
        /* Which pages are mapped is unknown, so none may be unmapped again. */
        if (walk.absent == ABSENT_CACHED)
            range.start = touched_resident(range, visit, context);
        if (small && range_bytes(range))
            visit(range, context);
        return small || !range_bytes(range);
    }
    if (pagemap_touched(pagemap, range, true, visit_mapped, &walk) != range.end)
        return false;
    visit_mapped((struct range){range.end, range.end}, &walk);
    return true;
}
