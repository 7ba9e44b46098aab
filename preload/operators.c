#include "preload/operators.h"

#include "base/sys.h"
#include "gc/observe/record/record.h"
#include "preload/malloc.h"
#include "scan/modules/headers.h"
#include "scan/modules/symbol.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* An overload's further arguments are an alignment, std::nothrow or both. */
typedef void *new_function(size_t bytes, size_t second, size_t third);

/* The mangled name after "_Z", and whether it takes an alignment. */
#define NEW_OVERLOADS(X)                                                                           \
    X(nwm, false)                                                                                  \
    X(nam, false)                                                                                  \
    X(nwmRKSt9nothrow_t, false)                                                                    \
    X(namRKSt9nothrow_t, false)                                                                    \
    X(nwmSt11align_val_t, true)                                                                    \
    X(namSt11align_val_t, true)                                                                    \
    X(nwmSt11align_val_tRKSt9nothrow_t, true)                                                      \
    X(namSt11align_val_tRKSt9nothrow_t, true)

/* When memory runs out, the runtime's operator tries again, calls the new_handler and throws. */
static GENC_NOINLINE void *new_slowly(size_t bytes, size_t second, size_t third,
                                      struct caller caller, new_function *const *original)
{
    void *block = malloc_slowly(bytes, caller, 0, false);
    return block ? block : (*original)(bytes, second, third);
}

static GENC_NOINLINE void *new_aligned(size_t bytes, size_t alignment, size_t third,
                                       struct caller caller, new_function *const *original)
{
    void *block = NULL;
    if (alignment && !(alignment & (alignment - 1)))
        block = malloc_try(class_aligned_bytes(bytes, alignment), caller)
                    ?: malloc_slowly(bytes, caller, alignment, false);
    return block ? block : (*original)(bytes, alignment, third);
}

#define DEFINE_NEW(name, is_aligned)                                                               \
    static new_function *original_##name;                                                          \
    static void *new_##name(size_t bytes, size_t second, size_t third)                             \
    {                                                                                              \
        if (is_aligned)                                                                            \
            return new_aligned(bytes, second, third, SITE_CALLER(), &original_##name);             \
        void *block = malloc_try(bytes, SITE_CALLER());                                            \
        return GENC_LIKELY(block)                                                                  \
                   ? block                                                                         \
                   : new_slowly(bytes, second, third, SITE_CALLER(), &original_##name);            \
    }
NEW_OVERLOADS(DEFINE_NEW)

#define LIST_NEW(name, is_aligned) {"_Z" #name, new_##name, &original_##name},
#define LIST_DELETE(rest) {"_ZdlPv" #rest, NULL, NULL}, {"_ZdaPv" #rest, NULL, NULL},

/* clang-format off */
static const struct overload {
    const char *name;
    new_function *replacement; /* NULL for delete, which is free */
    new_function **original;
} overloads[] = {
    NEW_OVERLOADS(LIST_NEW)
    LIST_DELETE() LIST_DELETE(m) LIST_DELETE(RKSt9nothrow_t) LIST_DELETE(St11align_val_t)
    LIST_DELETE(mSt11align_val_t) LIST_DELETE(St11align_val_tRKSt9nothrow_t)
};
/* clang-format on */

static bool is_runtime(const struct link_map *module)
{
    const char *name = basename(module->l_name);
    return strstr(name, "libstdc++.so") == name || strstr(name, "libc++.so") == name ||
           strstr(name, "libc++abi.so") == name;
}

static const struct link_map *first_to_define(const struct link_map *module, const char *name)
{
    while (module && !symbol_find(module, name))
        module = module->l_next;
    return module;
}

/* Valgrind diverts malloc without any change to symbols. */
static bool process_allocates_here(const struct link_map *first, const struct link_map *own)
{
    static const char *const used[] = {"malloc", "free", "aligned_alloc", "posix_memalign"};
    for (size_t i = 0; i < GENC_COUNT(used); i++)
        if (first_to_define(first, used[i]) != own)
            return false;
    void *block = malloc(1);
    bool is_here = heap_holds((uintptr_t)block);
    free(block);
    return is_here;
}

/* False if anything but the runtime defines an operator. */
static bool find_originals(const struct link_map *first)
{
    for (const struct overload *each = overloads; each < overloads + GENC_COUNT(overloads);
         each++) {
        const struct link_map *definer = first_to_define(first, each->name);
        if (!definer)
            return false;
        if (each->original)
            *each->original = symbol_address(definer, symbol_find(definer, each->name));
        for (; definer; definer = first_to_define(definer->l_next, each->name))
            if (!is_runtime(definer))
                return false;
    }
    return true;
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void write_slot(void **slot, void *function)
{
    struct dl_find_object module;
    struct segment relro;
    uintptr_t page = align_down((uintptr_t)slot, PAGE_BYTES);
    if (_dl_find_object(slot, &module) != 0)
        return;
    struct headers headers = headers_of(&module);
    if (!(headers_protection(headers, (uintptr_t)slot) & PROT_WRITE))
        return;
    bool is_read_only = headers_next(&headers, PT_GNU_RELRO, &relro) &&
                        page >= align_down(relro.range.start, PAGE_BYTES) &&
                        page < align_down(relro.range.end, PAGE_BYTES);
    if (is_read_only && sys_call(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) != 0)
        return;
    GENC_STORE(*slot, function);
    if (is_read_only)
        sys_call(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
}

static void redirect(const char *name, void **slot, void *own_free)
{
    if (name[0] != '_' || name[1] != 'Z' || (name[2] != 'n' && name[2] != 'd'))
        return;
    for (const struct overload *each = overloads; each < overloads + GENC_COUNT(overloads); each++)
        if (!strcmp(name, each->name))
            write_slot(slot, each->replacement ? (void *)each->replacement : own_free);
}

/* Recorded stacks keep the runtime's frames, which suppressions name. */
void operators_redirect(void)
{
    struct dl_find_object own;
    if (record_is_on() || _dl_find_object((void *)overloads, &own) != 0)
        return;
    const struct link_map *first = own.dlfo_link_map;
    while (first->l_prev)
        first = first->l_prev;
    if (!find_originals(first) || !process_allocates_here(first, own.dlfo_link_map))
        return;
    void *own_free = symbol_address(own.dlfo_link_map, symbol_find(own.dlfo_link_map, "free"));
    for (const struct link_map *module = first; module; module = module->l_next)
        symbol_each_call_slot(module, redirect, own_free);
}
