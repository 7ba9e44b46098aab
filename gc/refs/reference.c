/* A watch's note is set while its reference has been cleared and not yet enqueued. A reference that
 * the program clears keeps its watch until the next sifting. */
#include "gc/refs/reference.h"

#include "base/cpu.h"
#include "gc/collect/collect.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"
#include "gc/refs/queue.h"

/* Some watch may belong to a cleared reference. If not, sifting need not read the references. */
static bool any_is_cleared;

static void clear(genc_ref *ref, bool is_soft)
{
    GENC_STORE(ref->target, NULL);
    if (is_soft)
        ((struct soft_ref *)ref)->strong = NULL;
}

static void clear_for_queue(struct watch *watch)
{
    genc_ref *ref = watch->owner;
    watch->note |= ref->target != NULL;
    clear(ref, watch_kind_of(watch) == WATCH_SOFT);
}

static void enqueue(const struct watch *watch)
{
    genc_ref *ref = watch->owner;
    if (watch->note && ref->queue)
        queue_append(ref->queue, ref);
}

/* A soft reference that only a finalizer will reach still keeps its target for that finalizer. */
static bool must_clear(const struct watch *watch)
{
    if (watch_kind_of(watch) == WATCH_SOFT && ((const struct soft_ref *)watch->owner)->strong)
        return false;
    return !fate_is_marked(watch->target);
}

void reference_clear_weak(bool full)
{
    for (enum watch_kind kind = WATCH_SOFT; kind <= WATCH_WEAK; kind++)
        FOR_EACH_WATCH (watch, kind, full)
            if (must_clear(watch)) {
                clear_for_queue(watch);
                any_is_cleared = true;
            }
}

/* A soft reference that let go of a block which is in use anyway counts as used, or the same ones
 * would be chosen again and again. */
static void hold_again(struct soft_ref *soft)
{
    soft->strong = soft->ref.target;
    soft->used_ticks = cpu_ticks();
    mark_remember(&soft->strong);
}

static enum fate judge(struct watch *watch)
{
    genc_ref *ref = watch->owner;
    enum watch_kind kind = watch_kind_of(watch);
    enum fate target_fate = fate_of(watch->target);
    enum fate fate = fate_least(target_fate, fate_of((uintptr_t)ref));
    if (fate == FATE_GONE || (any_is_cleared && !ref->target) ||
        (target_fate == FATE_YOUNG && kind != WATCH_PHANTOM && must_clear(watch))) {
        clear_for_queue(watch);
        if (fate_is_marked((uintptr_t)ref))
            enqueue(watch);
        return FATE_GONE;
    }
    if (kind == WATCH_SOFT && !((struct soft_ref *)ref)->strong)
        hold_again(watch->owner);
    return fate;
}

void reference_sift(bool full)
{
    for (enum watch_kind kind = WATCH_SOFT; kind <= WATCH_PHANTOM; kind++)
        watch_sift(kind, full, judge);
    any_is_cleared &= !full;
}

void reference_end(struct watch *watch)
{
    clear_for_queue(watch);
    enqueue(watch);
    watch_remove(watch);
}

genc_ref *reference_new(enum watch_kind kind, void *target, genc_queue *queue)
{
    enum object_type type = OBJECT_SOFT + (kind - WATCH_SOFT);
    struct block block;
    if (!object_check_block(target, &block) || (queue && !object_check(queue, OBJECT_QUEUE)))
        return NULL;
    genc_ref *ref = object_alloc(type);
    if (!ref)
        return NULL;
    collect_lock();
    *ref = (genc_ref){.target = target, .queue = queue};
    if (type == OBJECT_SOFT) {
        struct soft_ref *soft = (struct soft_ref *)ref;
        soft->strong = target;
        soft->used_ticks = cpu_ticks();
        GENC_STORE(cycle_has_soft_references, true);
    }
    bool watched = object_watch(ref, kind, &block);
    collect_unlock();
    return watched ? ref : NULL;
}

static enum object_type check(const genc_ref *ref)
{
    return object_check_among(ref, OBJECT_SOFT, OBJECT_PHANTOM);
}

/* One load gives a plain pointer. A stop that comes before it has cleared the reference, and one
 * that comes after it finds the pointer in a register. */
void *genc_ref_get(const genc_ref *ref)
{
    enum object_type type = check(ref);
    if (type == OBJECT_SOFT)
        GENC_STORE(((struct soft_ref *)ref)->used_ticks, cpu_ticks());
    return type == OBJECT_SOFT || type == OBJECT_WEAK ? GENC_LOAD(ref->target) : NULL;
}

int genc_ref_clear(genc_ref *ref)
{
    enum object_type type = check(ref);
    if (type == OBJECT_NONE)
        return -1;
    collect_lock();
    clear(ref, type == OBJECT_SOFT);
    any_is_cleared = true;
    collect_unlock();
    return 0;
}

int genc_ref_set_data(genc_ref *ref, void *data)
{
    if (check(ref) == OBJECT_NONE)
        return -1;
    __atomic_store_n(&ref->data, data, __ATOMIC_RELEASE);
    return 0;
}

void *genc_ref_data(const genc_ref *ref)
{
    return check(ref) == OBJECT_NONE ? NULL : __atomic_load_n(&ref->data, __ATOMIC_ACQUIRE);
}
