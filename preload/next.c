#include "preload/next.h"

#include "base/check.h"
#include "scan/modules/symbol.h"

#include <dlfcn.h>
#include <stddef.h>

/* Every wrapped function is in libc, so the walk ends among the modules that are never unloaded. */
static void *find_after_genc(const char *name)
{
    struct dl_find_object own;
    if (_dl_find_object((void *)find_after_genc, &own) != 0)
        return NULL;
    for (const struct link_map *module = own.dlfo_link_map; (module = module->l_next);) {
        const ElfW(Sym) *symbol = symbol_find(module, name);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            return (void *)(module->l_addr + symbol->st_value);
    }
    return NULL;
}

GENC_COLD void *next_find(const char *name, void **cache)
{
    void *function = find_after_genc(name);
    if (!function)
        function = symbol_in_libc(name);
    GENC_CHECK(function);
    GENC_STORE(*cache, function);
    return function;
}
