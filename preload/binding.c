#include "preload/binding.h"

#include "base/compiler.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/modules/headers.h"
#include "scan/modules/symbol.h"

#include <dlfcn.h>
#include <sys/mman.h>

static const char *const family[] = {
    "malloc",        "free",           "calloc",         "realloc",         "memalign",
    "aligned_alloc", "posix_memalign", "valloc",         "pvalloc",         "malloc_usable_size",
    "malloc_trim",   "mallinfo",       "mallinfo2",      "cfree",           "__libc_malloc",
    "__libc_free",   "__libc_calloc",  "__libc_realloc", "__libc_memalign", "mallopt",
    "malloc_info",   "malloc_stats",
};

static struct dl_find_object object_at(const void *address)
{
    struct dl_find_object found = {0};
    _dl_find_object((void *)address, &found);
    return found;
}

/* Otherwise genc was loaded too late to replace malloc. */
static bool comes_before(const struct link_map *first, const struct link_map *second)
{
    while (first && first != second)
        first = first->l_next;
    return first != NULL;
}

void binding_redirect_libc(void)
{
    struct dl_find_object libc = symbol_libc();
    const struct link_map *own = object_at(family).dlfo_link_map;
    if (!libc.dlfo_link_map || !comes_before(own, libc.dlfo_link_map))
        return;
    ElfW(Sym) * symbols[GENC_COUNT(family)];
    struct range pages = {UINTPTR_MAX, 0};
    for (size_t i = 0; i < GENC_COUNT(family); i++) {
        symbols[i] = symbol_find(libc.dlfo_link_map, family[i]);
        if (symbols[i]) {
            pages.start = GENC_MIN(pages.start, align_down((uintptr_t)symbols[i], PAGE_BYTES));
            pages.end = GENC_MAX(pages.end, (uintptr_t)(symbols[i] + 1));
        }
    }
    int protection = PROT_READ | headers_protection(headers_of(&libc), (uintptr_t)symbols[0]);
    if (sys_failed(
            sys_call(SYS_mprotect, pages.start, range_bytes(pages), protection | PROT_WRITE)))
        return;
    for (size_t i = 0; i < GENC_COUNT(family); i++)
        if (symbols[i])
            symbols[i]->st_value =
                own->l_addr + symbol_find(own, family[i])->st_value - libc.dlfo_link_map->l_addr;
    sys_call(SYS_mprotect, pages.start, range_bytes(pages), protection);
}
