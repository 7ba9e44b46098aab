#include "gc/refs/finalizer.h"

#include "gc/collect/collect.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/fate.h"
#include "gc/refs/ready.h"

#include <errno.h>

enum { CHARGE_STEP_WATCHES = 256, CHARGE_BYTES = 256 };

static bool any_is_ordered, sift_takes_last, sift_left_last;

bool finalizer_any_is_ordered(void)
{
    return any_is_ordered;
}

/* A young finalizer counts as outside memory. It costs a cycle as much as that many bytes of heap
 * do, and its tables should stay in the cache. It also shows that a cycle which reclaims nothing
 * yet, but queues finalizers, was worth while. */
static void charge_for_watches(void)
{
    static size_t charged_bytes;
    const struct watch_table *table = &watch_tables[WATCH_FINALIZER];
    size_t bytes = align_down(table->count - table->old_count, CHARGE_STEP_WATCHES) * CHARGE_BYTES;
    if (bytes != charged_bytes)
        collect_add_outside((ptrdiff_t)(bytes - charged_bytes));
    charged_bytes = bytes;
}

static void drop_order(struct watch *watch)
{
    watch->note &= ((uint64_t)1 << FINALIZER_ORDER_SHIFT) - 1;
}

static enum fate judge(struct watch *watch)
{
    if (fate_is_marked(watch->target))
        return fate_least(fate_of(watch->target), fate_of_word(watch->data));
    if (finalizer_order(watch) == GENC_ORDER_LAST && !sift_takes_last) {
        sift_left_last = true;
        return FATE_YOUNG;
    }
    drop_order(watch);
    ready_add(watch);
    return FATE_GONE;
}

bool finalizer_sift(bool full, bool takes_last)
{
    sift_takes_last = takes_last;
    sift_left_last = false;
    watch_sift(WATCH_FINALIZER, full, judge);
    charge_for_watches();
    return sift_left_last;
}

void finalizer_queue_all(void)
{
    FOR_EACH_WATCH (watch, WATCH_FINALIZER, true) {
        drop_order(watch);
        ready_add(watch);
    }
    watch_tables[WATCH_FINALIZER].count = watch_tables[WATCH_FINALIZER].old_count = 0;
    charge_for_watches();
}

void finalizer_end(struct watch *watch)
{
    if (watch_kind_of(watch) == WATCH_READY)
        ready_cancel(watch);
    else
        watch_remove(watch);
}

void finalizer_visit(root_visitor *visit, void *context)
{
    FOR_EACH_WATCH (watch, WATCH_FINALIZER, true)
        added_roots_report(&watch->data, sizeof watch->data, visit, context);
    FOR_EACH_WATCH (watch, WATCH_READY, true)
        if (watch->run)
            added_roots_report(watch, offsetof(struct watch, run), visit, context);
}

int finalizer_set(struct block block, struct genc_finalizer wanted, struct genc_finalizer *old)
{
    bool is_plain = (int)wanted.order == FINALIZER_PLAIN;
    struct watch *replaced = watch_find(block, WATCH_FINALIZER);
    /* A new watch is young, as its data may be. */
    if (wanted.run) {
        struct watch *watch = watch_add(WATCH_FINALIZER, &block);
        if (!watch)
            return ENOMEM;
        watch->data = wanted.data;
        watch->note = (uintptr_t)wanted.run | (uint64_t)(wanted.order + 1) << FINALIZER_ORDER_SHIFT;
        any_is_ordered |= !is_plain;
    }
    if (old)
        *old = (struct genc_finalizer){0};
    if (replaced && old) {
        old->order = GENC_MAX(finalizer_order(replaced), (int)GENC_ORDER_ANY);
        drop_order(replaced);
        old->run = replaced->run;
        old->data = replaced->data;
    }
    if (replaced || (is_plain && (replaced = watch_find(block, WATCH_READY))))
        finalizer_end(replaced);
    charge_for_watches();
    return 0;
}
