#include "scan/modules/linker.h"

#include "base/compiler.h"
#include "base/own.h"
#include "scan/modules/imports.h"
#include "scan/modules/relocation.h"
#include "scan/modules/symbol.h"

#include <string.h>
#include <sys/mman.h>

/* Packed relative relocations, which older headers lack. */
enum { TAG_RELR_BYTES = 35, TAG_RELR = 36 };

/* Indirect functions choose last, since they may use whatever else is relocated. */
enum pass { PASS_PLAIN, PASS_THREAD, PASS_INDIRECT };

static struct image *running;
static struct linker_failure failure;
static void *escape[5];

static __attribute__((noreturn, noinline)) void abandon(const char *verb, const char *object)
{
    failure = (struct linker_failure){verb, object};
    __builtin_longjmp(escape, 1);
}

static uintptr_t tag_value(Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = running->map.l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *tag_address(Elf64_Sxword tag)
{
    return (const void *)(running->map.l_addr + tag_value(tag));
}

static const Elf64_Sym *symbol_at(size_t index)
{
    return (const Elf64_Sym *)tag_address(DT_SYMTAB) + index;
}

static const char *name_at(size_t index)
{
    return (const char *)tag_address(DT_STRTAB) + symbol_at(index)->st_name;
}

static void abandon_import(size_t index)
{
    abandon("calls", index < RELOCATION_STUBS ? name_at(index) : "a function that genc lacks");
}

/* An import that is not provided does no harm until it is called, and most never are. So the
 * library's own dependencies are not loaded. */
static uintptr_t resolve(size_t index)
{
    const Elf64_Sym *symbol = symbol_at(index);
    if (symbol->st_shndx != SHN_UNDEF)
        return (uintptr_t)symbol_address(&running->map, symbol);
    uintptr_t provided = imports_find(name_at(index));
    return provided || ELF64_ST_BIND(symbol->st_info) == STB_WEAK
               ? provided
               : relocation_stub(index, abandon_import);
}

static uintptr_t *place_at(uintptr_t offset)
{
    uintptr_t address = running->map.l_addr + offset;
    if (!(headers_protection(running->headers, address) & PROT_WRITE))
        abandon("has", "a relocation outside its data");
    return (uintptr_t *)address;
}

static enum pass pass_of(enum relocation kind, const Elf64_Sym *symbol)
{
    if (kind == RELOCATION_TLS_FROM_THREAD || kind == RELOCATION_TLS_DESCRIPTOR)
        return PASS_THREAD;
    return kind == RELOCATION_INDIRECT || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
               ? PASS_INDIRECT
               : PASS_PLAIN;
}

static void apply(const Elf64_Rela *entry, enum pass pass)
{
    enum relocation kind = relocation_kind(ELF64_R_TYPE(entry->r_info));
    size_t index = ELF64_R_SYM(entry->r_info);
    const Elf64_Sym *symbol = symbol_at(index);
    if (kind == RELOCATION_NONE || pass != pass_of(kind, symbol))
        return;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS && symbol->st_shndx == SHN_UNDEF)
        abandon("needs the thread-local", name_at(index));
    uintptr_t *place = place_at(entry->r_offset);
    uintptr_t addend = (uintptr_t)entry->r_addend;
    uintptr_t tls_offset = symbol->st_value + addend;
    switch (kind) {
    case RELOCATION_RELATIVE:
        *place = running->map.l_addr + addend;
        break;
    case RELOCATION_INDIRECT:
        *place = ((uintptr_t(*)(void))(running->map.l_addr + addend))();
        break;
    case RELOCATION_ADDRESS:
        *place = resolve(index) + addend;
        break;
    case RELOCATION_SLOT:
        *place = resolve(index);
        break;
    case RELOCATION_TLS_MODULE:
        *place = (uintptr_t)running->tls_block;
        break;
    case RELOCATION_TLS_OFFSET:
        *place = tls_offset;
        break;
    case RELOCATION_TLS_DESCRIPTOR:
        *place++ = (uintptr_t)relocation_read_descriptor;
        __attribute__((fallthrough));
    case RELOCATION_TLS_FROM_THREAD:
        *place = (uintptr_t)running->tls_block + tls_offset - running->thread_pointer;
        break;
    default:
        abandon("has", "an unknown kind of relocation");
    }
}

static void relocate(enum pass pass)
{
    static const int tags[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    for (size_t i = 0; i < GENC_COUNT(tags); i++) {
        const Elf64_Rela *entry = tag_address(tags[i][0]);
        for (size_t count = tag_value(tags[i][1]) / sizeof *entry; count--; entry++)
            apply(entry, pass);
    }
}

/* An even entry is an offset; an odd one is a bitmap of the 63 words that follow. */
static void relocate_packed(void)
{
    const uintptr_t *entry = tag_address(TAG_RELR);
    uintptr_t offset = 0;
    for (size_t count = tag_value(TAG_RELR_BYTES) / sizeof *entry; count--; entry++) {
        bool is_bitmap = *entry % 2;
        uintptr_t bits = is_bitmap ? *entry >> 1 : 1;
        offset = is_bitmap ? offset : *entry;
        for (unsigned bit = 0; bit < (is_bitmap ? 63 : 1); bit++, offset += sizeof offset)
            if (bits >> bit & 1)
                *place_at(offset) += running->map.l_addr;
    }
}

static void link_running(void)
{
    struct segment tls = {0};
    struct headers headers = running->headers;
    headers_next(&headers, PT_TLS, &tls);
    running->tls_block = own_map(range_bytes(tls.range));
    if (!running->tls_block)
        abandon("gets", "no memory");
    relocate_packed();
    relocate(PASS_PLAIN);
    relocate(PASS_THREAD);
    relocate(PASS_INDIRECT);
    if (tls.file_bytes)
        memcpy(running->tls_block, (const void *)tls.range.start, tls.file_bytes);
    void (*const *constructor)(void) = tag_address(DT_INIT_ARRAY);
    for (size_t count = tag_value(DT_INIT_ARRAYSZ) / sizeof *constructor; count--; constructor++)
        (*constructor)();
    running->is_linked = true;
}

static GENC_NOINLINE void prepare_running(void)
{
    uintptr_t previous = running->thread_pointer;
    running->thread_pointer = (uintptr_t)__builtin_thread_pointer();
    if (!running->is_linked)
        link_running();
    else if (previous != running->thread_pointer)
        relocate(PASS_THREAD);
}

struct linker_failure linker_run(struct image *image, void (*work)(void *argument), void *argument)
{
    running = image;
    failure = (struct linker_failure){0};
    if (!__builtin_setjmp(escape)) {
        prepare_running();
        work(argument);
    }
    return failure;
}
