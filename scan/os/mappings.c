#include "scan/os/mappings.h"

#include "base/sys.h"
#include "base/text.h"
#include "base/window.h"
#include "scan/os/descriptor.h"
#include "scan/os/held_fd.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

static struct byte_array maps_text, smaps_text;
static struct ARRAY(struct mapping) table;
static bool usage_known, any_unprotected;

static uint64_t field(const char **cursor, unsigned base)
{
    uint64_t value = text_scan_number(cursor, base);
    *cursor += **cursor != '\0';
    return value;
}

/* start-end perms offset major:minor inode name */
static struct mapping parse(const char *line)
{
    struct mapping mapping = {0};
    mapping.range.start = field(&line, 16);
    mapping.range.end = field(&line, 16);
    mapping.protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                         (line[2] == 'x' ? PROT_EXEC : 0);
    mapping.shared = line[3] == 's';
    line += 4;
    mapping.offset = field(&line, 16);
    mapping.device_major = (unsigned)field(&line, 16);
    field(&line, 16);
    mapping.inode = field(&line, 10);
    mapping.name = line + strspn(line, " ");
    return mapping;
}

bool mappings_read_text(struct byte_array *text)
{
    /* "self" is empty once the main thread has exited. */
    return held_fd_read(HELD_FD_MAPS, "/proc/thread-self/maps", text) > 0;
}

static bool load(void)
{
    if (!mappings_read_text(&maps_text))
        return false;
    for (char *rest = maps_text.items, *line; (line = text_cut_line(&rest));) {
        struct mapping mapping = parse(line);
        if (!window_owns(mapping.range) && (intptr_t)mapping.range.start >= 0 &&
            !ARRAY_PUSH(&table, mapping))
            return false;
    }
    return true;
}

const struct mapping *mappings_all(size_t *count)
{
    if (!table.count && !load())
        table.count = 0;
    *count = table.count;
    return table.count ? table.items : NULL;
}

/* The index of the first mapping that ends above `address`. */
static size_t search(uintptr_t address)
{
    return range_search(table.items, table.count, sizeof(struct mapping), address);
}

const struct mapping *mappings_from(uintptr_t address, size_t *count)
{
    const struct mapping *all = mappings_all(count);
    size_t index = search(address);
    *count -= index;
    return all ? all + index : NULL;
}

const struct mapping *mappings_find(uintptr_t address)
{
    size_t count = 0;
    const struct mapping *mapping = mappings_from(address, &count);
    return count && range_holds(mapping->range, address) ? mapping : NULL;
}

static void add_usage(struct mapping_usage *usage, const char *line)
{
    const char *value = NULL;
    if ((value = text_after(line, "Private_Hugetlb:")) ||
        (value = text_after(line, "Shared_Hugetlb:"))) {
        size_t bytes = text_scan_number(&value, 10) * KIB;
        usage->anonymous_bytes += bytes;
        usage->resident_bytes += bytes;
    } else if ((value = text_after(line, "Anonymous:"))) {
        usage->anonymous_bytes += text_scan_number(&value, 10) * KIB;
    } else if ((value = text_after(line, "Rss:"))) {
        usage->resident_bytes += text_scan_number(&value, 10) * KIB;
    } else if ((value = text_after(line, "Swap:"))) {
        usage->swapped_bytes += text_scan_number(&value, 10) * KIB;
    } else if ((value = text_after(line, "VmFlags:"))) {
        usage->userfault = strstr(value, " um") || strstr(value, " ui");
        usage->markers = usage->userfault && strstr(value, " uw");
        usage->is_undumped = strstr(value, " dd");
        usage->is_wiped_by_fork = strstr(value, " wf");
        usage->advice = strstr(value, " rr")   ? MADV_RANDOM
                        : strstr(value, " sr") ? MADV_SEQUENTIAL
                                               : MADV_NORMAL;
        /* Drivers forbid their mappings to grow, and so does hugetlbfs. */
        usage->is_device = strstr(value, " io") || strstr(value, " pf") ||
                           (strstr(value, " de") && !strstr(value, " ht"));
    }
}

static bool starts_entry(const char *line)
{
    return *line < 'A' || *line > 'Z';
}

bool mappings_read_usage(mapping_usage_visitor *visit, void *context)
{
    if (descriptor_read("/proc/thread-self/smaps", &smaps_text) <= 0)
        return false;
    char *rest = smaps_text.items;
    for (char *line = text_cut_line(&rest); line;) {
        struct range range = parse(line).range;
        struct mapping_usage usage = {0};
        while ((line = text_cut_line(&rest)) && !starts_entry(line))
            add_usage(&usage, line);
        visit(range, &usage, context);
    }
    return true;
}

/* Mappings may have merged or split since the table was read. */
static void merge_usage(struct range range, const struct mapping_usage *usage, void *unused)
{
    (void)unused;
    for (size_t i = search(range.start); i < table.count && table.items[i].range.start < range.end;
         i++) {
        struct mapping_usage *sum = &table.items[i].usage;
        *sum = (struct mapping_usage){sum->resident_bytes + usage->resident_bytes,
                                      sum->anonymous_bytes + usage->anonymous_bytes,
                                      sum->swapped_bytes + usage->swapped_bytes,
                                      sum->userfault || usage->userfault,
                                      sum->markers || usage->markers,
                                      usage->is_undumped,
                                      usage->is_device,
                                      usage->advice,
                                      usage->is_wiped_by_fork};
    }
}

const struct mapping_usage *mappings_usage(const struct mapping *mapping)
{
    usage_known = usage_known || mappings_read_usage(merge_usage, NULL);
    return usage_known ? &mapping->usage : NULL;
}

bool mappings_is_nameless_memory(const struct mapping *mapping)
{
    static const char names[][20] = {"/dev/zero (deleted)", "/memfd:",      "/SYSV",
                                     "/anon_hugepage",      "[anon_shmem:", "/secretmem"};
    for (size_t i = 0; i < GENC_COUNT(names); i++)
        if (!mapping->device_major && text_after(mapping->name, names[i]))
            return true;
    return false;
}

bool mappings_is_memory(const struct mapping *mapping)
{
    if (mapping->device_major)
        return false;
    if (mappings_is_nameless_memory(mapping) || mapping->name[0] != '/' ||
        text_after(mapping->name, "/dev/shm/"))
        return true;
    char folder[PATH_MAX];
    struct statfs system = {0};
    text_format(folder, sizeof folder, "%.*s/", (int)(strrchr(mapping->name, '/') - mapping->name),
                mapping->name);
    sys_call(SYS_statfs, folder, &system);
    return system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC;
}

bool mappings_is_device(const struct mapping *mapping)
{
    enum { MEMORY_MAJOR = 1, ZERO_MINOR = 5 };
    if (!mapping->inode || mappings_is_nameless_memory(mapping))
        return text_after(mapping->name, "[vvar");
    if (mapping->name[0] != '/' || text_after(mapping->name, "/dmabuf:"))
        return true;
    /* Elsewhere, asking could wait for a file system that a stopped thread serves. */
    struct stat file = {0};
    return text_after(mapping->name, "/dev/") &&
           sys_call(SYS_newfstatat, AT_FDCWD, mapping->name, &file, 0) == 0 &&
           S_ISCHR(file.st_mode) && file.st_rdev != makedev(MEMORY_MAJOR, ZERO_MINOR);
}

static bool set_protection(const struct mapping *mapping, int protection)
{
    return sys_call(SYS_mprotect, mapping->range.start, range_bytes(mapping->range), protection) ==
           0;
}

/* The whole mapping changes, so that neither it nor a huge page is split. */
bool mappings_unprotect(const struct mapping *mapping)
{
    bool *unprotected = &((struct mapping *)mapping)->unprotected;
    if (mapping->protection || __atomic_load_n(unprotected, __ATOMIC_ACQUIRE))
        return true;
    if (!set_protection(mapping, PROT_READ))
        return false;
    GENC_STORE(any_unprotected, true);
    __atomic_store_n(unprotected, true, __ATOMIC_RELEASE);
    return true;
}

/* A file that was opened for reading can never be mapped for writing, and mprotect says so. */
bool mappings_may_write(const struct mapping *mapping)
{
    if (mapping->protection & (PROT_WRITE | PROT_EXEC) || mapping->unprotected)
        return true;
    long result = sys_call(SYS_mprotect, mapping->range.start, range_bytes(mapping->range),
                           PROT_READ | PROT_WRITE);
    if (result == 0)
        set_protection(mapping, mapping->protection);
    return result != -EACCES;
}

void mappings_forget(void)
{
    const struct mapping *all = table.items;
    for (size_t i = 0; any_unprotected && i < table.count; i++)
        if (all[i].unprotected)
            set_protection(&all[i], PROT_NONE);
    any_unprotected = false;
    table.count = 0;
    usage_known = false;
}
