#include "scan/modules/modules.h"

#include "base/array.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/modules/headers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static struct ARRAY(struct module) table;

const struct module *modules_get(uint32_t number)
{
    return &table.items[number];
}

struct range modules_extent(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return (struct range){0};
    return (struct range){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
}

static void read_build_id(struct snapshot_module *record, struct segment notes)
{
    size_t alignment = notes.alignment == 8 ? 8 : 4;
    uintptr_t at = notes.range.start;
    uintptr_t end = notes.range.end;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        uintptr_t contents = align_up(at + sizeof *note + note->n_namesz, alignment);
        at = align_up(contents + note->n_descsz, alignment);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 &&
            note->n_descsz <= sizeof record->build_id) {
            record->build_id_bytes = note->n_descsz;
            memcpy(record->build_id, (const void *)contents, note->n_descsz);
        }
    }
}

/* A relative name may no longer lead to the file, so the kernel is asked what is mapped. */
static void read_path(struct module *module, const char *name, struct range code)
{
    char link[64];
    text_format(link, sizeof link, "/proc/self/map_files/%lx-%lx", code.start, code.end);
    if (name[0] == '/' ||
        sys_call(SYS_readlinkat, AT_FDCWD, link, module->path, sizeof module->path - 1) <= 0)
        text_format(module->path, sizeof module->path, "%s",
                    name[0] ? name : (const char *)getauxval(AT_EXECFN));
}

static void describe(struct module *module, const struct dl_find_object *found)
{
    struct snapshot_module *record = &module->record;
    record->bias = found->dlfo_link_map->l_addr;
    record->start = (uintptr_t)found->dlfo_map_start;
    record->end = (uintptr_t)found->dlfo_map_end;
    struct headers headers = headers_of(found);
    if (headers.count) {
        record->start = GENC_MIN(record->start, headers_extent(headers).start);
        record->end = GENC_MAX(record->end, headers_extent(headers).end);
    }
    struct segment segment;
    for (struct headers rest = headers; headers_next(&rest, PT_NOTE, &segment);)
        read_build_id(record, segment);
    struct range code = {0};
    while (headers_next(&headers, PT_LOAD, &segment)) {
        if (segment.protection & PROT_WRITE)
            module->data = segment.range;
        if (segment.protection & PROT_EXEC)
            code = range_pages(segment.range);
    }
    read_path(module, found->dlfo_link_map->l_name, code);
}

static bool is_same_file(const struct module *a, const struct module *b)
{
    return memcmp(&a->record, &b->record, sizeof a->record) == 0 && strcmp(a->path, b->path) == 0;
}

/* The loader may reuse an unloaded module's link map. */
static bool is_found(const struct module *module, const struct dl_find_object *found)
{
    return module->link_map == found->dlfo_link_map && module->frame_table == found->dlfo_eh_frame;
}

uint32_t modules_find(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return SNAPSHOT_NONE;
    ARRAY_EACH (module, &table)
        if (is_found(module, &found))
            return (uint32_t)(module - table.items);
    if (!ARRAY_APPEND(&table, NULL, 1))
        return SNAPSHOT_NONE;
    struct module *added = &table.items[table.count - 1];
    describe(added, &found);
    struct module *module = table.items;
    while (!is_same_file(module, added))
        module++;
    table.count -= module != added;
    module->link_map = found.dlfo_link_map;
    module->frame_table = found.dlfo_eh_frame;
    return (uint32_t)(module - table.items);
}

size_t modules_list_data(struct range *data, size_t capacity)
{
    size_t count = 0;
    ARRAY_EACH (module, &table)
        if (count < capacity && module->link_map && !range_holds(module->data, (uintptr_t)&table))
            data[count++] = module->data;
    return count;
}

bool modules_refresh(void)
{
    bool changed = false;
    ARRAY_EACH (module, &table) {
        struct dl_find_object found;
        if (module->link_map && (_dl_find_object((void *)module->record.start, &found) != 0 ||
                                 !is_found(module, &found))) {
            module->link_map = NULL;
            changed = true;
        }
    }
    return changed;
}
