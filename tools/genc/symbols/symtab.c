#include "tools/genc/symbols/symtab.h"

#include <stdbool.h>

/* Of several names for one thing, prefers the one that callers write: strdup to __GI___strdup. */
static int rank(const GElf_Sym *symbol, const char *name)
{
    enum { EXPORTED = 1000 };
    return (GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 0 : EXPORTED) - (int)strspn(name, "_");
}

static void add_symbol(struct symtab *table, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!name || !*name || !symbol->st_size || symbol->st_shndx == SHN_UNDEF ||
        (type != STT_FUNC && type != STT_OBJECT))
        return;
    ARRAY_PUSH(table->symbols, (struct extent){.start = symbol->st_value,
                                               .end = symbol->st_value + symbol->st_size,
                                               .rank = rank(symbol, name),
                                               .value = table->names.count});
    ARRAY_PUSH(table->names, name);
}

static bool read_section(struct symtab *table, Elf *elf, GElf_Word type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            add_symbol(table, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
        return true;
    }
    return false;
}

void symtab_read(struct symtab *table, Elf *module, Elf *debug)
{
    if (!read_section(table, module, SHT_SYMTAB) && !read_section(table, debug, SHT_SYMTAB))
        read_section(table, module, SHT_DYNSYM);
    extents_index(&table->symbols);
}

void symtab_free(struct symtab *table)
{
    free(table->symbols.items);
    free(table->names.items);
}

const char *symtab_find(const struct symtab *table, uint64_t address, uint64_t *start)
{
    const struct extent *symbol = extents_find(&table->symbols, address);
    if (!symbol)
        return NULL;
    *start = symbol->start;
    return table->names.items[symbol->value];
}
