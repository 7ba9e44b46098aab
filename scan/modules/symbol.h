/* Looking up a loaded module's dynamic symbols. Unlike dlsym this takes no lock, allocates nothing
 * and leaves dlerror alone, so it can run inside malloc. */
#pragma once

#include "base/range.h"

#include <dlfcn.h>
#include <link.h>

/* The module's definition of `name`, or NULL. With several versions, any one of them. */
ElfW(Sym) * symbol_find(const struct link_map *module, const char *name);

/* What a call of the module's `symbol` would reach, which an indirect function chooses itself.
 * NULL if `symbol` is. */
void *symbol_address(const struct link_map *module, const ElfW(Sym) * symbol);

/* Shows `visit` the name and address of each slot through which the module calls by its PLT. */
typedef void symbol_slot_visitor(const char *name, void **slot, void *context);
void symbol_each_call_slot(const struct link_map *module, symbol_slot_visitor *visit,
                           void *context);

/* The C library. All zero if the loader does not know it. */
struct dl_find_object symbol_libc(void);

/* Its definition of a function, whoever else defines one, or NULL. */
void *symbol_in_libc(const char *name);

/* Its symbols, and whatever other tables of the loader's come before their names. May be empty. */
struct range symbol_libc_table(void);
