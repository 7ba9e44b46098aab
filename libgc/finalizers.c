/* Registering finalizers and disappearing links. */
#include "libgc/blocks.h"
#include "libgc/messages.h"

#include <errno.h>

/* Only the collector's blocks may be watched: one from malloc would then be reclaimed. */
static bool is_block(const void *pointer)
{
    struct genc_description description;
    return genc_describe(pointer, &description) == 0 && description.kind != GENC_KIND_MALLOC;
}

static void add_finalizer(void *block, struct genc_finalizer finalizer,
                          GC_finalization_proc *old_run, void **old_data)
{
    struct genc_finalizer old = {0};
    int program_errno = errno;
    if (is_block(block) && genc_finalize_ordered(block, &finalizer, &old) != 0) {
        messages_warn("GC Warning: no memory for the finalizer of %#lx\n", (GC_word)block);
        return;
    }
    errno = program_errno;
    if (old_run)
        *old_run = old.run;
    if (old_data)
        *old_data = old.data;
}

#define REGISTER(name, order)                                                                      \
    EXPORT void name(void *block, GC_finalization_proc run, void *data,                            \
                     GC_finalization_proc *old_run, void **old_data)                               \
    {                                                                                              \
        add_finalizer(block, (struct genc_finalizer){run, data, order}, old_run, old_data);        \
    }

REGISTER(GC_register_finalizer, GENC_ORDER_STRICT)
REGISTER(GC_register_finalizer_ignore_self, GENC_ORDER_OTHERS)
REGISTER(GC_register_finalizer_no_order, GENC_ORDER_ANY)
REGISTER(GC_register_finalizer_unreachable, GENC_ORDER_LAST)
REGISTER(GC_debug_register_finalizer, GENC_ORDER_STRICT)
REGISTER(GC_debug_register_finalizer_ignore_self, GENC_ORDER_OTHERS)
REGISTER(GC_debug_register_finalizer_no_order, GENC_ORDER_ANY)
REGISTER(GC_debug_register_finalizer_unreachable, GENC_ORDER_LAST)

EXPORT void GC_init_finalized_malloc(void)
{
}

static void run_closure(void *block, void *data)
{
    const struct GC_finalizer_closure *closure = data;
    closure->proc((void **)block + 1, closure->cd);
}

/* The block starts a word before the pointer, as Boehm's does. */
EXPORT void *GC_finalized_malloc(size_t size, const struct GC_finalizer_closure *closure)
{
    void **block = GC_malloc(MIN(size, PTRDIFF_MAX) + sizeof *block);
    struct genc_finalizer finalizer = {run_closure, (void *)closure, GENC_ORDER_ANY};
    return block && genc_finalize_ordered(block, &finalizer, NULL) == 0 ? block + 1 : NULL;
}

static int link_status(int result, const char *call)
{
    if (result == 0)
        return GC_SUCCESS;
    if (errno == EINVAL)
        messages_stop(call, "the link is not an aligned word");
    return errno == EEXIST ? GC_DUPLICATE : errno == ENOENT ? GC_NOT_FOUND : GC_NO_MEMORY;
}

/* A target outside the heap never goes, and its link is never cleared. */
static int add_link(enum genc_link_kind kind, void **link, const void *target, const char *call)
{
    int program_errno = errno;
    void *block = is_block(target) ? (void *)target : GC_base((void *)target);
    int status = block ? link_status(genc_link_add(kind, link, block), call) : GC_SUCCESS;
    errno = program_errno;
    return status;
}

static int move_link(enum genc_link_kind kind, void **from, void **to, const char *call)
{
    int program_errno = errno;
    int status = link_status(genc_link_move(kind, from, to), call);
    errno = program_errno;
    return status;
}

static int remove_link(enum genc_link_kind kind, void **link)
{
    int program_errno = errno;
    bool was_there = genc_link_remove(kind, link) == 0;
    errno = program_errno;
    return was_there;
}

EXPORT int GC_general_register_disappearing_link(void **link, const void *target)
{
    return add_link(GENC_LINK_SHORT, link, target, __func__);
}

EXPORT int GC_register_disappearing_link(void **link)
{
    void *block = GC_base(link);
    if (!block)
        messages_stop(__func__, "the link is not in one of the collector's blocks");
    return add_link(GENC_LINK_SHORT, link, block, __func__);
}

EXPORT int GC_register_long_link(void **link, const void *target)
{
    return add_link(GENC_LINK_LONG, link, target, __func__);
}

EXPORT int GC_move_disappearing_link(void **from, void **to)
{
    return move_link(GENC_LINK_SHORT, from, to, __func__);
}

EXPORT int GC_move_long_link(void **from, void **to)
{
    return move_link(GENC_LINK_LONG, from, to, __func__);
}

EXPORT int GC_unregister_disappearing_link(void **link)
{
    return remove_link(GENC_LINK_SHORT, link);
}

EXPORT int GC_unregister_long_link(void **link)
{
    return remove_link(GENC_LINK_LONG, link);
}
