#include "gc/observe/record/modules.h"

#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static struct own_buffer table;
static uint32_t module_count;

static struct module *module_at(uint32_t number)
{
    return (struct module *)table.data + number;
}

const struct module *modules_get(uint32_t number)
{
    return module_at(number);
}

struct range modules_extent(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return (struct range){0};
    return (struct range){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
}

static void read_build_id(struct snapshot_module *record, const ElfW(Phdr) * notes)
{
    size_t alignment = notes->p_align == 8 ? 8 : 4;
    uintptr_t at = record->bias + notes->p_vaddr;
    uintptr_t end = at + notes->p_memsz;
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

static const ElfW(Phdr) * program_headers(const struct dl_find_object *found, size_t *count)
{
    if (!found->dlfo_link_map->l_name[0]) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *header = found->dlfo_map_start;
    bool mapped = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                  header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= PAGE_BYTES;
    *count = mapped ? header->e_phnum : 0;
    return (const void *)((const char *)header + header->e_phoff);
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
    memset(module, 0, sizeof *module);
    struct snapshot_module *record = &module->record;
    record->bias = found->dlfo_link_map->l_addr;
    record->start = (uintptr_t)found->dlfo_map_start;
    record->end = (uintptr_t)found->dlfo_map_end;
    struct range code = {0};
    size_t count;
    const ElfW(Phdr) *headers = program_headers(found, &count);
    for (const ElfW(Phdr) *header = headers; header < headers + count; header++) {
        uintptr_t start = record->bias + header->p_vaddr;
        if (header->p_type == PT_NOTE)
            read_build_id(record, header);
        if (header->p_type != PT_LOAD)
            continue;
        record->start = GENC_MIN(record->start, start);
        record->end = GENC_MAX(record->end, start + header->p_memsz);
        if (header->p_flags & PF_W)
            module->data = (struct range){start, start + header->p_memsz};
        if (header->p_flags & PF_X)
            code = (struct range){align_down(start, PAGE_BYTES),
                                  align_up(start + header->p_filesz, PAGE_BYTES)};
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
    for (uint32_t number = 0; number < module_count; number++)
        if (is_found(module_at(number), &found))
            return number;
    if (!own_reserve(&table, (module_count + 1) * sizeof(struct module)))
        return SNAPSHOT_NONE;
    describe(module_at(module_count), &found);
    uint32_t number = 0;
    while (!is_same_file(module_at(number), module_at(module_count)))
        number++;
    module_count += number == module_count;
    module_at(number)->link_map = found.dlfo_link_map;
    module_at(number)->frame_table = found.dlfo_eh_frame;
    return number;
}

size_t modules_list_data(struct range *data, size_t capacity)
{
    size_t count = 0;
    for (uint32_t number = 0; number < module_count && count < capacity; number++)
        if (module_at(number)->link_map && !range_holds(module_at(number)->data, (uintptr_t)&table))
            data[count++] = module_at(number)->data;
    return count;
}

bool modules_refresh(void)
{
    bool changed = false;
    for (struct module *module = table.data; module < module_at(module_count); module++) {
        struct dl_find_object found;
        if (module->link_map && (_dl_find_object((void *)module->record.start, &found) != 0 ||
                                 !is_found(module, &found))) {
            module->link_map = NULL;
            changed = true;
        }
    }
    return changed;
}
