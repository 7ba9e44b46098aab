#include "preload/binding.h"

#include "base/compiler.h"
#include "base/range.h"
#include "base/sys.h"
#include "scan/modules/symbol.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

static const char *const family[] = {
    "malloc",        "free",           "calloc",         "realloc",         "memalign",
    "aligned_alloc", "posix_memalign", "valloc",         "pvalloc",         "malloc_usable_size",
    "malloc_trim",   "mallinfo",       "mallinfo2",      "cfree",           "__libc_malloc",
    "__libc_free",   "__libc_calloc",  "__libc_realloc", "__libc_memalign",
};

static struct dl_find_object object_at(const void *address)
{
    struct dl_find_object found = {0};
    _dl_find_object((void *)address, &found);
    return found;
}

/* The string is libc's own, whereas a function's address may be in the executable's PLT. */
static struct dl_find_object libc_object(void)
{
    return object_at(gnu_get_libc_version());
}

void *binding_libc_function(const char *name)
{
    const struct link_map *libc = libc_object().dlfo_link_map;
    const ElfW(Sym) *symbol = libc ? symbol_find(libc, name) : NULL;
    return symbol ? (void *)(libc->l_addr + symbol->st_value) : NULL;
}

/* Otherwise genc was loaded too late to replace malloc. */
static bool comes_before(const struct link_map *first, const struct link_map *second)
{
    while (first && first != second)
        first = first->l_next;
    return first != NULL;
}

static int protection_at(struct dl_find_object object, uintptr_t address)
{
    const ElfW(Ehdr) *header = object.dlfo_map_start;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
    for (const ElfW(Phdr) *at = segments; at < segments + header->e_phnum; at++)
        if (at->p_type == PT_LOAD &&
            address - object.dlfo_link_map->l_addr - at->p_vaddr < at->p_memsz)
            return PROT_READ | (at->p_flags & PF_W ? PROT_WRITE : 0) |
                   (at->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_READ;
}

void binding_redirect_libc(void)
{
    struct dl_find_object libc = libc_object();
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
    int protection = protection_at(libc, pages.start);
    if (sys_failed(
            sys_call(SYS_mprotect, pages.start, range_bytes(pages), protection | PROT_WRITE)))
        return;
    for (size_t i = 0; i < GENC_COUNT(family); i++)
        if (symbols[i])
            symbols[i]->st_value =
                own->l_addr + symbol_find(own, family[i])->st_value - libc.dlfo_link_map->l_addr;
    sys_call(SYS_mprotect, pages.start, range_bytes(pages), protection);
}
