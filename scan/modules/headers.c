#include "scan/modules/headers.h"

#include "scan/modules/abi.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct headers headers_in(const void *head, size_t bytes, uintptr_t bias)
{
    const Elf64_Ehdr *file = head;
    if (bytes < sizeof *file || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 ||
        file->e_ident[EI_CLASS] != ELFCLASS64 || file->e_machine != ABI_MACHINE ||
        file->e_phnum * sizeof(Elf64_Phdr) > size_minus(bytes, file->e_phoff))
        return (struct headers){0};
    return (struct headers){(const void *)((const char *)head + file->e_phoff), file->e_phnum,
                            bias};
}

/* Where the program's segments have gaps between them, glibc reports one of them as the module. */
struct headers headers_of(const struct dl_find_object *module)
{
    const struct link_map *map = module->dlfo_link_map;
    if (!map->l_name[0])
        return (struct headers){(const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM), map->l_addr};
    return headers_in(module->dlfo_map_start, PAGE_BYTES, map->l_addr);
}

bool headers_next(struct headers *headers, uint32_t type, struct segment *out)
{
    while (headers->count) {
        const Elf64_Phdr *header = headers->next++;
        headers->count--;
        if (header->p_type != type)
            continue;
        uintptr_t start = headers->bias + header->p_vaddr;
        *out = (struct segment){
            .range = {start, start + header->p_memsz},
            .file_offset = header->p_offset,
            .file_bytes = header->p_filesz,
            .alignment = header->p_align,
            .protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                          (header->p_flags & PF_X ? PROT_EXEC : 0),
        };
        return true;
    }
    return false;
}

struct range headers_extent(struct headers headers)
{
    struct range extent = {0};
    for (struct segment segment; headers_next(&headers, PT_LOAD, &segment);)
        extent = (struct range){extent.end ? extent.start : segment.range.start, segment.range.end};
    return extent;
}

int headers_protection(struct headers headers, uintptr_t address)
{
    for (struct segment segment; headers_next(&headers, PT_LOAD, &segment);)
        if (range_holds(segment.range, address))
            return segment.protection;
    return 0;
}
