#include "scan/modules/binaries.h"

#include "base/compiler.h"
#include "base/own.h"
#include "scan/modules/loader.h"
#include "scan/os/mappings.h"
#include "scan/os/probe.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>

/* Patching symbols or relocations splits what comes before the code into several mappings. */
enum { HEAD_MAPPINGS = 64 };

static struct {
    __typeof__(elf_version) *version;
    __typeof__(elf_memory) *memory;
    __typeof__(gelf_getphdr) *segment;
    __typeof__(elf_end) *end;
} elf;

static const struct library_function functions[] = {{"elf_version", &elf.version},
                                                    {"elf_memory", &elf.memory},
                                                    {"gelf_getphdr", &elf.segment},
                                                    {"elf_end", &elf.end}};
static struct library libelf = {GENC_LIBELF, functions, GENC_COUNT(functions), LIBRARY_UNTRIED};

static struct binaries binaries;
static struct own_buffer table;

/* The start of a file with code in it. Other files are not touched. */
static bool starts_binary(const struct mapping *mapping, const struct mapping *end)
{
    if (mapping->offset || mapping->shared || !(mapping->protection & PROT_READ))
        return false;
    if (!mapping->inode)
        return strcmp(mapping->name, "[vdso]") == 0;
    end = GENC_MIN(end, mapping + HEAD_MAPPINGS);
    for (const struct mapping *next = mapping; next < end && next->inode == mapping->inode; next++)
        if (next->protection & PROT_EXEC)
            return true;
    return false;
}

static void widen(struct range *range, struct range part)
{
    if (!range->end)
        range->start = part.start;
    range->end = part.end;
}

static struct binary describe(Elf *file, uintptr_t start)
{
    struct binary binary = {0};
    uintptr_t bias = 0;
    GElf_Phdr segment;
    for (int i = 0; elf.segment(file, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && !binary.range.end)
            bias = start - (segment.p_vaddr - segment.p_offset);
        struct range part = {bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_memsz};
        if (segment.p_type == PT_LOAD)
            widen(&binary.range, part);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
            widen(&binary.data, part);
        if (segment.p_type == PT_TLS)
            binaries.tls_bytes += segment.p_memsz + segment.p_align;
        if (segment.p_type == PT_GNU_EH_FRAME)
            binary.unwind_index = part.start;
    }
    return binary;
}

static void add(uintptr_t start)
{
    union {
        Elf64_Ehdr header;
        char bytes[PAGE_BYTES];
    } head;
    if (!probe_copy(&head, start, sizeof head) || memcmp(head.bytes, ELFMAG, SELFMAG) != 0 ||
        !own_reserve(&table, (binaries.count + 1) * sizeof(struct binary)))
        return;
    head.header.e_shoff = head.header.e_shnum = 0; /* Sections are not loaded. */
    Elf *file = elf.memory(head.bytes, sizeof head);
    if (!file)
        return;
    struct binary binary = describe(file, start);
    elf.end(file);
    binaries.all = table.data;
    /* With some linkers, several of a module's mappings start at offset 0. */
    if (binary.range.end > start && !binaries_find(start))
        ((struct binary *)table.data)[binaries.count++] = binary;
}

static void read_all(void *unused)
{
    (void)unused;
    size_t count = 0;
    const struct mapping *mappings = mappings_all(&count);
    elf.version(EV_CURRENT);
    for (size_t i = 0; i < count; i++)
        if (starts_binary(&mappings[i], mappings + count))
            add(mappings[i].range.start);
}

void binaries_refresh(void)
{
    size_t count = 0;
    const struct mapping *mappings = mappings_all(&count);
    uint64_t signature = 1;
    for (size_t i = 0; i < count; i++)
        if (starts_binary(&mappings[i], mappings + count))
            signature =
                ((signature ^ mappings[i].range.start) + mappings[i].inode) * 0x100000001b3U;
    if (signature == binaries.signature)
        return;
    binaries = (struct binaries){.signature = signature};
    if (!library_run(&libelf, read_all, NULL))
        binaries.count = 0;
    binaries.all = table.data;
}

const struct binaries *binaries_get(void)
{
    return &binaries;
}

const struct binary *binaries_find(uintptr_t address)
{
    size_t index = range_search(binaries.all, binaries.count, sizeof *binaries.all, address);
    return index < binaries.count && range_holds(binaries.all[index].range, address)
               ? &binaries.all[index]
               : NULL;
}
