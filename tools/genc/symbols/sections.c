#include "tools/genc/symbols/sections.h"

#include <libdeflate.h>
#include <stdbool.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20, DEFLATE_MAX_RATIO = 1032 };

static bool is_unused(const char *name)
{
    static const char *const prefixes[] = {".debug_loc", ".debug_mac", ".debug_pub",
                                           ".debug_frame"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Faulting in small pages would cost as much as the inflating. */
static void *allocate(size_t bytes)
{
    if (bytes < HUGE_PAGE_BYTES / 4)
        return malloc(bytes);
    bytes = (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    void *buffer = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (buffer)
        madvise(buffer, bytes, MADV_HUGEPAGE);
    return buffer;
}

/* On false the section is untouched, and libdw judges it. */
static bool inflate_section(Elf *elf, Elf_Scn *section, section_buffers *buffers)
{
    GElf_Chdr packed;
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL);
    if (!data || !raw || !gelf_getchdr(section, &packed) || packed.ch_type != ELFCOMPRESS_ZLIB ||
        packed.ch_size / DEFLATE_MAX_RATIO > data->d_size)
        return false;

    size_t header_bytes = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    void *buffer = allocate(packed.ch_size);
    ARRAY_PUSH(*buffers, buffer);
    bool inflated = inflater && buffer &&
                    libdeflate_zlib_decompress(inflater, (char *)data->d_buf + header_bytes,
                                               data->d_size - header_bytes, buffer, packed.ch_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (inflated) {
        /* Which of the two libdw reads depends on its version. */
        data->d_buf = raw->d_buf = buffer;
        data->d_size = raw->d_size = packed.ch_size;
        data->d_type = raw->d_type = ELF_T_BYTE;
    }
    return inflated;
}

void sections_prepare(Elf *elf, section_buffers *buffers)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && is_unused(name))
            header.sh_type = SHT_NOBITS;
        else if (inflate_section(elf, section, buffers))
            header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section, &header);
    }
}

void sections_free(section_buffers *buffers)
{
    ARRAY_EACH (buffer, *buffers)
        free(*buffer);
    free(buffers->items);
}
