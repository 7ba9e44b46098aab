/* The API's calls that make a watch, an object or a root. Each first joins the API to the
 * collector, so the modules below need not know of refs.c. */
#include "base/window.h"
#include "gc/collect/collect.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/fail.h"
#include "gc/refs/finalizer.h"
#include "gc/refs/handle.h"
#include "gc/refs/link.h"
#include "gc/refs/object.h"
#include "gc/refs/outside.h"
#include "gc/refs/reference.h"
#include "gc/refs/refs.h"
#include "gc/refs/runner.h"
#include "gc/refs/runtime.h"

/* Checks an argument that is to be watched, and takes the collector's lock if it is good. */
static bool lock_for(const void *pointer, struct block *block)
{
    if (!refs_start() || !object_check_block(pointer, block))
        return false;
    collect_lock();
    return true;
}

static int unlock_with(int error)
{
    collect_unlock();
    return error ? refs_fail(error) : 0;
}

genc_ref *genc_soft_new(void *target, genc_queue *queue)
{
    return refs_start() ? reference_new(WATCH_SOFT, target, queue) : NULL;
}

genc_ref *genc_weak_new(void *target, genc_queue *queue)
{
    return refs_start() ? reference_new(WATCH_WEAK, target, queue) : NULL;
}

genc_ref *genc_phantom_new(void *target, genc_queue *queue)
{
    return refs_start() ? reference_new(WATCH_PHANTOM, target, queue) : NULL;
}

genc_queue *genc_queue_new(void)
{
    return refs_start() ? object_new(OBJECT_QUEUE) : NULL;
}

genc_map *genc_map_new(void)
{
    return refs_start() ? object_new(OBJECT_MAP) : NULL;
}

genc_handle *genc_handle_new(void *block)
{
    return refs_start() ? handle_new(block) : NULL;
}

static int set_finalizer(void *block, struct genc_finalizer wanted, struct genc_finalizer *old)
{
    struct block target;
    if (!refs_start() || !object_check_block(block, &target))
        return -1;
    if (wanted.run && !runner_start())
        return refs_fail(EAGAIN);
    collect_lock();
    return unlock_with(finalizer_set(target, wanted, old));
}

int genc_finalize(void *block, void (*run)(void *block, void *data), void *data)
{
    return set_finalizer(
        block, (struct genc_finalizer){run, data, (enum genc_order)FINALIZER_PLAIN}, NULL);
}

int genc_finalize_ordered(void *block, const struct genc_finalizer *finalizer,
                          struct genc_finalizer *old)
{
    bool is_valid = finalizer && finalizer->order <= GENC_ORDER_LAST;
    return is_valid ? set_finalizer(block, *finalizer, old) : refs_fail(EINVAL);
}

void genc_finalizers_queue_all(void)
{
    collect_lock();
    finalizer_queue_all();
    runner_wake();
    collect_unlock();
}

int genc_set_outside_size(void *block, size_t size)
{
    struct block owner;
    if (!lock_for(block, &owner) || unlock_with(outside_set(owner, size)))
        return -1;
    collect_poll(0);
    genc_keep_alive(block);
    return 0;
}

int genc_link_add(enum genc_link_kind kind, void **link, void *target)
{
    struct block block;
    if (kind > GENC_LINK_LONG || !link || (uintptr_t)link % sizeof *link)
        return refs_fail(EINVAL);
    if (!lock_for(target, &block))
        return -1;
    watch_make_managed(block);
    return unlock_with(link_add(kind, link, block.start));
}

void *genc_malloc_traced(size_t size, genc_tracer *tracer, void *data)
{
    struct block block;
    void *start = tracer ? genc_malloc(size) : refs_fail_null(EINVAL);
    if (!start || !lock_for(start, &block))
        return NULL;
    struct watch *watch = watch_add(WATCH_TRACER, &block);
    if (watch) {
        watch->run = tracer;
        watch->data = data;
        word_set_site(block.word, SITE_ATOMIC);
    }
    return unlock_with(watch ? 0 : ENOMEM) ? NULL : start;
}

int genc_runtime_start(const struct genc_runtime *hooks)
{
    /* Blocks that are there already may be known only from malloc blocks. */
    bool narrows = !GENC_LOAD(cycle_has_managed_blocks);
    if (!hooks)
        return refs_fail(EINVAL);
    if (!refs_start())
        return -1;
    collect_lock();
    return unlock_with(runtime_start(hooks, narrows));
}

static int exclude(struct range range)
{
    if (range_bytes(range_overlap(range, window_heap())))
        return EINVAL;
    return roots_exclude(range) ? 0 : ENOMEM;
}

static int include(struct range range)
{
    return roots_include(range) ? 0 : ENOMEM;
}

static int change_roots(int (*apply)(struct range range), const void *start, size_t size)
{
    struct range range = {(uintptr_t)start, (uintptr_t)start + size};
    if (!start || range.end < range.start || size > PTRDIFF_MAX)
        return refs_fail(EINVAL);
    if (!refs_start())
        return -1;
    collect_lock();
    return unlock_with(size ? apply(range) : 0);
}

int genc_roots_add(const void *start, size_t size)
{
    return change_roots(added_roots_add, start, size);
}

int genc_roots_remove(const void *start, size_t size)
{
    return change_roots(added_roots_remove, start, size);
}

int genc_roots_exclude(const void *start, size_t size)
{
    return change_roots(exclude, start, size);
}

int genc_roots_include(const void *start, size_t size)
{
    return change_roots(include, start, size);
}
