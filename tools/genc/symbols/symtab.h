/* The functions and variables in ELF symbol tables. Names live as long as their files are open. */
#pragma once

#include "tools/genc/symbols/extents.h"

#include <gelf.h>

struct symtab {
    extents symbols;
    ARRAY(const char *) names;
};

/* Reads the fullest table of the two files. Either may be NULL. */
void symtab_read(struct symtab *table, Elf *module, Elf *debug);
void symtab_free(struct symtab *table);

/* Only a symbol that covers the address counts: in stripped code the nearest one is a stranger. */
const char *symtab_find(const struct symtab *table, uint64_t address, uint64_t *start);
