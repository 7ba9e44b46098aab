#include "scan/modules/loader.h"

#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/modules/abi.h"
#include "scan/modules/imports.h"
#include "scan/os/descriptor.h"
#include "scan/os/file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Packed relative relocations, which older headers lack. */
enum { TAG_RELR_BYTES = 35, TAG_RELR = 36, TAG_COUNT };

struct image {
    const char *path;
    char *base;
    size_t bytes;
    const Elf64_Dyn *dynamic;
    uintptr_t tags[TAG_COUNT];
    Elf64_Phdr tls;
    char *tls_block;
};

static struct stat first_root;
static void *escape[5];

static long stat_root(struct stat *root)
{
    return sys_call(SYS_newfstatat, AT_FDCWD, "/", root, 0);
}

void library_init(void)
{
    stat_root(&first_root);
}

static bool root_is_unchanged(void)
{
    struct stat root = {0};
    return first_root.st_nlink && stat_root(&root) == 0 && root.st_dev == first_root.st_dev &&
           root.st_ino == first_root.st_ino;
}

/* Stands for every import that is not provided. */
static GENC_NOINLINE void abandon(void)
{
    __builtin_longjmp(escape, 1);
}

static bool map_segment(const struct image *image, long file, const Elf64_Phdr *segment)
{
    char *start = image->base + segment->p_vaddr;
    if (segment->p_flags & PF_W)
        return sys_call(SYS_pread64, file, start, segment->p_filesz, segment->p_offset) ==
               (long)segment->p_filesz;
    size_t lead = segment->p_vaddr % PAGE_BYTES;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return !sys_failed(sys_call(SYS_mmap, start - lead, segment->p_filesz + lead, protection,
                                MAP_PRIVATE | MAP_FIXED, file, segment->p_offset - lead));
}

static void map_segments(struct image *image, long file)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[24];
    } head = {0};
    if (sys_call(SYS_pread64, file, &head, sizeof head, 0) != sizeof head ||
        memcmp(head.header.e_ident, ELFMAG, SELFMAG) != 0 || head.header.e_machine != ABI_MACHINE ||
        head.header.e_phoff != sizeof head.header ||
        head.header.e_phnum > GENC_COUNT(head.segments))
        return;
    const Elf64_Phdr *end = head.segments + head.header.e_phnum;
    for (const Elf64_Phdr *segment = head.segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            image->bytes = GENC_MAX(image->bytes, segment->p_vaddr + segment->p_memsz);
    image->base = own_map(image->bytes);
    const Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = head.segments; image->base && segment < end; segment++) {
        if (segment->p_type == PT_LOAD && !map_segment(image, file, segment))
            return;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const Elf64_Dyn *)(image->base + segment->p_vaddr);
        if (segment->p_type == PT_TLS)
            image->tls = *segment;
    }
    image->dynamic = dynamic;
}

static void map_file(void *argument)
{
    struct image *image = argument;
    long file = file_open(image->path);
    if (file < 0)
        return;
    map_segments(image, file);
    sys_call(SYS_close, file);
}

static const Elf64_Sym *symbols_of(const struct image *image)
{
    return (const Elf64_Sym *)(image->base + image->tags[DT_SYMTAB]);
}

static const char *name_of(const struct image *image, const Elf64_Sym *symbol)
{
    return image->base + image->tags[DT_STRTAB] + symbol->st_name;
}

static uintptr_t resolve(const struct image *image, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx != SHN_UNDEF)
        return (uintptr_t)image->base + symbol->st_value;
    uintptr_t provided = imports_find(name_of(image, symbol));
    return provided || ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? provided : (uintptr_t)abandon;
}

static bool relocate(const struct image *image, int table_tag, int bytes_tag)
{
    const Elf64_Rela *entry = (const Elf64_Rela *)(image->base + image->tags[table_tag]);
    for (size_t count = image->tags[bytes_tag] / sizeof *entry; count--; entry++) {
        const Elf64_Sym *symbol = &symbols_of(image)[ELF64_R_SYM(entry->r_info)];
        uintptr_t *place = (uintptr_t *)(image->base + entry->r_offset);
        switch (abi_relocation(ELF64_R_TYPE(entry->r_info))) {
        case RELOCATION_RELATIVE:
            *place = (uintptr_t)image->base + (uintptr_t)entry->r_addend;
            break;
        case RELOCATION_SYMBOL:
            *place = resolve(image, symbol) + (uintptr_t)entry->r_addend;
            break;
        case RELOCATION_TLS_MODULE:
            *place = (uintptr_t)image->tls_block;
            break;
        case RELOCATION_TLS_OFFSET:
            *place = symbol->st_value + (uintptr_t)entry->r_addend;
            break;
        default:
            return false;
        }
    }
    return true;
}

/* An even entry is an address; an odd one is a bitmap of the 63 words that follow. */
static void relocate_packed(const struct image *image)
{
    const uintptr_t *entry = (const uintptr_t *)(image->base + image->tags[TAG_RELR]);
    uintptr_t *place = (uintptr_t *)image->base;
    for (size_t count = image->tags[TAG_RELR_BYTES] / sizeof *entry; count--; entry++) {
        if (*entry % 2 == 0) {
            place = (uintptr_t *)(image->base + *entry);
            *place++ += (uintptr_t)image->base;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, place++)
            if (*entry >> bit & 1)
                *place += (uintptr_t)image->base;
    }
}

/* GNU ld puts the symbols' names right after them. */
static bool bind(const struct image *image, const struct library_function *function)
{
    const char *end = image->base + image->tags[DT_STRTAB];
    for (const Elf64_Sym *symbol = symbols_of(image); (const char *)(symbol + 1) <= end; symbol++) {
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < image->tags[DT_STRSZ] &&
            strcmp(name_of(image, symbol), function->name) == 0) {
            uintptr_t address = resolve(image, symbol);
            memcpy(function->pointer, &address, sizeof address);
            return true;
        }
    }
    return false;
}

/* Neither library has a constructor that matters. */
static bool link_image(struct image *image, const struct library *library)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag > 0 && entry->d_tag < TAG_COUNT)
            image->tags[entry->d_tag] = entry->d_un.d_val;
    image->tls_block = own_map(image->tls.p_memsz);
    if (!image->tls_block || !relocate(image, DT_RELA, DT_RELASZ) ||
        !relocate(image, DT_JMPREL, DT_PLTRELSZ))
        return false;
    relocate_packed(image);
    memcpy(image->tls_block, image->base + image->tls.p_vaddr, image->tls.p_filesz);
    for (size_t i = 0; i < library->function_count; i++)
        if (!bind(image, &library->functions[i]))
            return false;
    return true;
}

static bool load(const struct library *library)
{
    struct image image = {.path = library->path};
    if (root_is_unchanged())
        descriptor_aside(map_file, &image);
    if (image.dynamic && link_image(&image, library))
        return true;
    own_unmap(image.tls_block, image.tls.p_memsz);
    own_unmap(image.base, image.bytes);
    return false;
}

bool library_run(struct library *library, void (*work)(void *argument), void *argument)
{
    if (library->state == LIBRARY_UNTRIED)
        library->state = load(library) ? LIBRARY_USABLE : LIBRARY_UNUSABLE;
    if (library->state != LIBRARY_USABLE)
        return false;
    if (__builtin_setjmp(escape))
        library->state = LIBRARY_UNUSABLE;
    else
        work(argument);
    return library->state == LIBRARY_USABLE;
}
