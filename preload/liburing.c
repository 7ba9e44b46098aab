/* liburing makes its system calls itself, so its submissions are seen at its own entry points. */
#include "scan/modules/symbol.h"
#include "scan/roots/uring.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* The start of `struct io_uring`, which programs compile in. */
struct library_ring {
    struct {
        const unsigned *head, *tail, *mask, *size, *flags, *dropped, *order;
        const char *entries;
        unsigned own_head, own_tail;
        uint64_t unused[4];
    } submit;
    struct {
        const unsigned *head, *tail, *mask, *size, *flags, *overflow;
        const char *entries;
        uint64_t unused[4];
    } complete;
    unsigned flags;
    int descriptor;
};

static void note_submit(const struct library_ring *ring)
{
    /* The library submits its entries in order. */
    struct uring_layout layout = {.flags = ring->flags,
                                  .submit_head = ring->submit.head,
                                  .submit_tail = ring->submit.tail,
                                  .submit_mask = ring->submit.mask,
                                  .complete_tail = ring->complete.tail,
                                  .complete_mask = ring->complete.mask,
                                  .submissions = ring->submit.entries,
                                  .completions = ring->complete.entries};
    if (ring->submit.own_head != ring->submit.own_tail)
        uring_note_submit(ring->descriptor, &layout, ring->submit.own_tail);
}

static void note_exit(const struct library_ring *ring)
{
    uintptr_t head = (uintptr_t)ring->submit.head;
    uring_note_unmap((struct range){head, head + 1});
}

/* Every argument travels in an integer register, so one type passes them all on. */
typedef long ring_call(const struct library_ring *, long, long, long, long, long);

struct lookup {
    const char *name;
    void *function;
};

static const struct link_map *module_at(const void *address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static void *defined_in(const struct link_map *module, const char *name)
{
    return module && module != module_at((void *)defined_in)
               ? symbol_address(module, symbol_find(module, name))
               : NULL;
}

/* dl_iterate_phdr only lends its lock: dlsym would not see a library that was opened locally. */
static int search_modules(struct dl_phdr_info *unused, size_t size, void *argument)
{
    (void)unused;
    (void)size;
    struct lookup *lookup = argument;
    for (const struct link_map *module = module_at((void *)defined_in); module && !lookup->function;
         module = module->l_next)
        lookup->function = defined_in(module, lookup->name);
    return 1;
}

/* The caller may have a copy of its own, and the library may have been unloaded since last time. */
static void *find_next(const char *name, const void *caller, void **cache)
{
    struct lookup lookup = {name, defined_in(module_at(caller), name)};
    if (!lookup.function)
        lookup.function = defined_in(module_at(GENC_LOAD(*cache)), name);
    if (!lookup.function) {
        dl_iterate_phdr(search_modules, &lookup);
        GENC_STORE(*cache, lookup.function);
    }
    return lookup.function;
}

/* Any other definition may have another layout. */
static bool is_in_library(const void *function)
{
    return strstr(module_at(function)->l_name, "liburing");
}

#define DEFINE_RING_CALL(name, note)                                                               \
    GENC_EXPORT ring_call name;                                                                    \
    long name(const struct library_ring *ring, long b, long c, long d, long e, long f)             \
    {                                                                                              \
        static void *cache;                                                                        \
        ring_call *next = find_next(#name, __builtin_return_address(0), &cache);                   \
        if (next && is_in_library(next))                                                           \
            note(ring);                                                                            \
        return next ? next(ring, b, c, d, e, f) : -ENOSYS;                                         \
    }

DEFINE_RING_CALL(io_uring_submit, note_submit)
DEFINE_RING_CALL(io_uring_submit_and_wait, note_submit)
DEFINE_RING_CALL(io_uring_submit_and_wait_timeout, note_submit)
DEFINE_RING_CALL(io_uring_submit_and_wait_min_timeout, note_submit)
DEFINE_RING_CALL(io_uring_submit_and_wait_reg, note_submit)
DEFINE_RING_CALL(io_uring_submit_and_get_events, note_submit)
DEFINE_RING_CALL(io_uring_queue_exit, note_exit)
