/* Looking up a loaded module's dynamic symbols. Unlike dlsym this takes no lock, allocates nothing
 * and leaves dlerror alone, so it can run inside malloc. */
#pragma once

#include <link.h>

/* The module's definition of `name`, or NULL. With several versions, any one of them. */
ElfW(Sym) * symbol_find(const struct link_map *module, const char *name);
