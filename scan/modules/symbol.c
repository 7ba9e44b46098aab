#include "scan/modules/symbol.h"

#include "base/compiler.h"

#include <gnu/libc-version.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { OLDER_VERSION = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    ElfW(Addr) bloom[];
};

/* The loader relocates these entries, unless the dynamic section is read-only. */
static void *dynamic_address(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (void *)(address < module->l_addr ? module->l_addr + address : address);
    }
    return NULL;
}

static bool defines(const ElfW(Sym) * symbol, const char *names, const char *name)
{
    return symbol->st_shndx != SHN_UNDEF && strcmp(names + symbol->st_name, name) == 0;
}

ElfW(Sym) * symbol_find(const struct link_map *module, const char *name)
{
    const struct gnu_hash *table = dynamic_address(module, DT_GNU_HASH);
    ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    if (!symbols || !names)
        return NULL;
    if (!table || !table->bucket_count) {
        /* The older kind of table has the number of symbols in its second word. */
        const uint32_t *older = dynamic_address(module, DT_HASH);
        for (uint32_t index = 0; older && index < older[1]; index++)
            if (defines(&symbols[index], names, name))
                return &symbols[index];
        return NULL;
    }
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words);
    const uint32_t *chain = buckets + table->bucket_count - table->first_symbol;
    const ElfW(Versym) *versions = dynamic_address(module, DT_VERSYM);
    ElfW(Sym) *found = NULL;
    /* A chain's last entry is odd. The default version of a name wins over older ones. */
    for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
        if ((chain[index] | 1) == (hash | 1) && defines(&symbols[index], names, name) &&
            (!found || (versions && !(versions[index] & OLDER_VERSION))))
            found = &symbols[index];
        if (chain[index] & 1)
            break;
    }
    return found;
}

void *symbol_address(const struct link_map *module, const ElfW(Sym) * symbol)
{
    if (!symbol)
        return NULL;
    uintptr_t address = module->l_addr + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)()
                                                           : (void *)address;
}

void symbol_each_call_slot(const struct link_map *module, symbol_slot_visitor *visit, void *context)
{
    const ElfW(Rela) *relocations = dynamic_address(module, DT_JMPREL);
    const ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    size_t count = 0;
    for (const ElfW(Dyn) *entry = module->l_ld; relocations && entry->d_tag != DT_NULL; entry++)
        count = entry->d_tag == DT_PLTRELSZ ? entry->d_un.d_val / sizeof *relocations : count;
    for (size_t i = 0; symbols && names && i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            visit(names + symbol->st_name, (void **)(module->l_addr + relocations[i].r_offset),
                  context);
    }
}

/* The string is libc's own, whereas a function's address may be in the executable's PLT. */
struct dl_find_object symbol_libc(void)
{
    struct dl_find_object found = {0};
    _dl_find_object((void *)gnu_get_libc_version(), &found);
    return found;
}

void *symbol_in_libc(const char *name)
{
    const struct link_map *libc = symbol_libc().dlfo_link_map;
    return libc ? symbol_address(libc, symbol_find(libc, name)) : NULL;
}

struct range symbol_libc_table(void)
{
    const struct link_map *libc = symbol_libc().dlfo_link_map;
    uintptr_t start = libc ? (uintptr_t)dynamic_address(libc, DT_SYMTAB) : 0;
    uintptr_t end = libc ? (uintptr_t)dynamic_address(libc, DT_STRTAB) : 0;
    return (struct range){start, end - start < MIB ? end : start};
}
