#include "scan/modules/segments.h"

#include "scan/modules/loader.h"
#include "scan/os/mappings.h"
#include "scan/os/probe.h"

#include <dlfcn.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>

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
static struct library libelf = {.path = GENC_LIBELF,
                                .loss = "globals and thread-locals are not named",
                                .functions = functions,
                                .function_count = GENC_COUNT(functions)};

static struct segments segments;
static bool has_missed_module;

typedef void head_visitor(const struct mapping *head, uintptr_t bias, void *context);

/* Visits the mapping that starts each module. With some linkers, later ones have offset 0 too. */
static void visit_heads(head_visitor *visit, void *context)
{
    const struct link_map *last = NULL;
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        struct dl_find_object module;
        if (mapping->inode && !mapping->offset && mapping->protection & PROT_READ &&
            _dl_find_object((void *)mapping->range.start, &module) == 0 &&
            module.dlfo_link_map != last) {
            last = module.dlfo_link_map;
            visit(mapping, last->l_addr, context);
        }
    }
}

/* libelf gets a copy, because it could not survive a fault: the file may have been truncated. */
static void read_module(const struct mapping *head, uintptr_t bias, void *unused)
{
    (void)unused;
    _Alignas(Elf64_Ehdr) char page[PAGE_BYTES];
    uintptr_t start = head->range.start;
    Elf *file = probe_copy(page, start, sizeof page) ? elf.memory(page, sizeof page) : NULL;
    int index = 0;
    for (GElf_Phdr header; file && elf.segment(file, index, &header); index++) {
        struct range range = {bias + header.p_vaddr, bias + header.p_vaddr + header.p_memsz};
        if (header.p_type == PT_LOAD && header.p_flags & PF_W)
            ARRAY_PUSH(&segments.data, (struct data_segment){range, start});
        if (header.p_type == PT_TLS)
            segments.tls_bytes += header.p_memsz + header.p_align;
    }
    elf.end(file);
    has_missed_module |= !index;
}

static void read_modules(void *unused)
{
    elf.version(EV_CURRENT);
    visit_heads(read_module, unused);
}

static void sign(const struct mapping *head, uintptr_t bias, void *context)
{
    uint64_t *signature = context;
    *signature = ((*signature ^ bias) + head->inode) * 0x100000001b3U;
}

void segments_refresh(void)
{
    uint64_t signature = 1;
    visit_heads(sign, &signature);
    if (signature != segments.signature || segments.data.has_failed) {
        ARRAY_CLEAR(&segments.data);
        segments.tls_bytes = 0;
        segments.signature = signature;
        has_missed_module = false;
        if (!library_run(&libelf, read_modules, NULL) || segments.data.has_failed)
            segments.data.count = 0;
    }
    imprecision_set_passing(has_missed_module || segments.data.has_failed
                                ? "some globals are not named: libelf could not read a module"
                                : NULL);
}

const struct segments *segments_get(void)
{
    return &segments;
}
