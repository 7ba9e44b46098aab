#include "gc/refs/finalizer.h"

#include "gc/collect/collect.h"
#include "gc/refs/added_roots.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"
#include "gc/refs/ready.h"
#include "gc/refs/refs.h"
#include "gc/refs/runner.h"

enum { CHARGE_STEP_WATCHES = 256, CHARGE_BYTES = 256 };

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

static enum fate judge(struct watch *watch)
{
    if (fate_is_marked(watch->target))
        return fate_least(fate_of(watch->target), fate_of_word(watch->data));
    ready_add(watch);
    return FATE_GONE;
}

void finalizer_sift(bool full)
{
    watch_sift(WATCH_FINALIZER, full, judge);
    charge_for_watches();
}

void finalizer_cancel(struct block block)
{
    struct watch *watch = watch_find(block, WATCH_READY);
    if (watch)
        ready_cancel(watch);
    else if ((watch = watch_find(block, WATCH_FINALIZER)))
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

int genc_finalize(void *block, void (*run)(void *block, void *data), void *data)
{
    struct block target;
    if (!object_check_block(block, &target) || !refs_start())
        return -1;
    if (run && !runner_start())
        return refs_fail(EAGAIN);
    collect_lock();
    /* A new watch is young, as its data may be. It joins the chain behind the one it replaces. */
    bool replaces = word_load_state(target.word) & STATE_WATCHED &&
                    (watch_find(target, WATCH_FINALIZER) || watch_find(target, WATCH_READY));
    struct watch *watch = run ? watch_add(WATCH_FINALIZER, &target) : NULL;
    if (watch) {
        watch->run = run;
        watch->data = data;
    }
    if (replaces && (watch || !run))
        finalizer_cancel(target);
    charge_for_watches();
    collect_unlock();
    return watch || !run ? 0 : refs_fail(ENOMEM);
}
