#include "scan/modules/symbol.h"

#include <stdint.h>
#include <string.h>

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

ElfW(Sym) * symbol_find(const struct link_map *module, const char *name)
{
    const struct gnu_hash *table = dynamic_address(module, DT_GNU_HASH);
    ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    if (!table || !table->bucket_count || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words);
    const uint32_t *chain = buckets + table->bucket_count - table->first_symbol;
    /* A chain's last entry is odd. */
    for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
        if ((chain[index] | 1) == (hash | 1) && symbols[index].st_shndx != SHN_UNDEF &&
            strcmp(names + symbols[index].st_name, name) == 0)
            return &symbols[index];
        if (chain[index] & 1)
            break;
    }
    return NULL;
}
