#include "scan/os/mappings.h"

#include "base/sys.h"
#include "base/text.h"
#include "base/window.h"
#include "scan/os/descriptor.h"
#include "scan/os/held_fd.h"

#include <string.h>
#include <sys/mman.h>

static struct own_buffer maps_text, smaps_text, table;
static size_t mapping_count;
static bool usage_known, any_unveiled;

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

bool mappings_read_text(struct own_buffer *text)
{
    /* "self" is empty once the main thread has exited. */
    return held_fd_read(HELD_FD_MAPS, "/proc/thread-self/maps", text) > 0;
}

static size_t load(void)
{
    if (!mappings_read_text(&maps_text))
        return 0;
    size_t count = 0;
    for (char *rest = maps_text.data, *line; (line = text_cut_line(&rest));) {
        struct mapping mapping = parse(line);
        if (window_owns(mapping.range) || (intptr_t)mapping.range.start < 0)
            continue;
        if (!own_reserve(&table, (count + 1) * sizeof mapping))
            return 0;
        ((struct mapping *)table.data)[count++] = mapping;
    }
    return count;
}

const struct mapping *mappings_all(size_t *count)
{
    if (!mapping_count)
        mapping_count = load();
    *count = mapping_count;
    return mapping_count ? table.data : NULL;
}

/* The index of the first mapping that ends above `address`. */
static size_t search(uintptr_t address)
{
    return range_search(table.data, mapping_count, sizeof(struct mapping), address);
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
    if ((value = text_after(line, "Anonymous:")) ||
        (value = text_after(line, "Private_Hugetlb:")) ||
        (value = text_after(line, "Shared_Hugetlb:")))
        usage->anonymous_bytes += text_scan_number(&value, 10) * KIB;
    else if ((value = text_after(line, "Swap:")))
        usage->swapped_bytes += text_scan_number(&value, 10) * KIB;
    else if ((value = text_after(line, "VmFlags:"))) {
        usage->userfault |= strstr(value, " um") || strstr(value, " ui");
        usage->markers |= usage->userfault && strstr(value, " uw");
    }
}

static bool load_usage(void)
{
    if (descriptor_read("/proc/thread-self/smaps", &smaps_text) <= 0)
        return false;
    /* Mappings may have merged since the table was read, so one entry can speak for several. */
    struct mapping *all = table.data;
    size_t first = 0;
    size_t end = 0;
    for (char *rest = smaps_text.data, *line; (line = text_cut_line(&rest));) {
        if (*line < 'A' || *line > 'Z') {
            struct range range = parse(line).range;
            first = end = search(range.start);
            while (end < mapping_count && all[end].range.start < range.end)
                end++;
        }
        for (size_t i = first; i < end; i++)
            add_usage(&all[i].usage, line);
    }
    return true;
}

const struct mapping_usage *mappings_usage(const struct mapping *mapping)
{
    usage_known = usage_known || load_usage();
    return usage_known ? &mapping->usage : NULL;
}

static bool set_protection(const struct mapping *mapping, int protection)
{
    return sys_call(SYS_mprotect, mapping->range.start, range_bytes(mapping->range), protection) ==
           0;
}

/* The whole mapping changes, so that neither it nor a huge page is split. */
bool mappings_unveil(const struct mapping *mapping)
{
    bool *unveiled = &((struct mapping *)mapping)->unveiled;
    if (mapping->protection || __atomic_load_n(unveiled, __ATOMIC_ACQUIRE))
        return true;
    if (!set_protection(mapping, PROT_READ))
        return false;
    GENC_STORE(any_unveiled, true);
    __atomic_store_n(unveiled, true, __ATOMIC_RELEASE);
    return true;
}

/* A file that was opened for reading can never be mapped for writing, and mprotect says so. */
bool mappings_may_write(const struct mapping *mapping)
{
    if (mapping->protection & (PROT_WRITE | PROT_EXEC) || mapping->unveiled)
        return true;
    long result = sys_call(SYS_mprotect, mapping->range.start, range_bytes(mapping->range),
                           PROT_READ | PROT_WRITE);
    if (result == 0)
        set_protection(mapping, mapping->protection);
    return result != -EACCES;
}

void mappings_forget(void)
{
    const struct mapping *all = table.data;
    for (size_t i = 0; any_unveiled && i < mapping_count; i++)
        if (all[i].unveiled)
            set_protection(&all[i], PROT_NONE);
    any_unveiled = false;
    mapping_count = 0;
    usage_known = false;
}
