#include "gc/refs/dependent.h"

#include "base/array.h"
#include "base/check.h"
#include "gc/refs/compact.h"
#include "gc/refs/fate.h"
#include "gc/refs/finalizer.h"
#include "gc/refs/object.h"
#include "gc/refs/traced.h"
#include "scan/stop/world.h"

static struct {
    bool full, compacts;
    bool finalizing; /* every key and finalizable block that is still watched is marked */
    struct ARRAY(uintptr_t) reported; /* if it fails, every rule must be tried again */
} reach;

static void report(struct block block)
{
    ARRAY_PUSH(&reach.reported, block.start);
}

static bool may_be_pointer(const void *word)
{
    return heap_holds(pointer_address((uintptr_t)word) + POINTER_BYTES) ||
           heap_holds(pointer_address((uintptr_t)word));
}

static void mark_word(const void *word)
{
    if (may_be_pointer(word))
        mark_view(&(struct view){0, (const void *)&word, sizeof word});
}

/* Each of these applies a rule if it can, and returns whether it may still come to apply. */

static bool try_entry(const struct map_entry *entry)
{
    if (!entry->key || !may_be_pointer(entry->value))
        return false;
    if (!fate_is_marked((uintptr_t)entry) || !fate_is_marked((uintptr_t)entry->key))
        return true;
    mark_word(entry->value);
    return false;
}

static bool try_handle(const genc_handle *handle)
{
    if (!fate_is_marked((uintptr_t)handle))
        return true;
    if (handle->target)
        compact_reach(block_at((uintptr_t)handle->target));
    return false;
}

static bool try_finalizer(const struct watch *watch)
{
    if (!may_be_pointer(watch->data))
        return false;
    if (finalizer_order(watch) == FINALIZER_PLAIN && !fate_is_marked(watch->target))
        return true;
    mark_word(watch->data);
    return false;
}

static void follow(struct block block)
{
    enum object_type type = object_type_of(block);
    if (type == OBJECT_ENTRY)
        try_entry((const void *)block.start);
    else if (type == OBJECT_HANDLE && reach.compacts)
        try_handle((const void *)block.start);
    FOR_EACH_LINKED (watch, block) {
        if (watch_kind_of(watch) == WATCH_TRACER)
            traced_mark(watch);
        else if (watch_kind_of(watch) == WATCH_ENTRY && !reach.finalizing)
            try_entry(watch->owner);
        else if (watch_kind_of(watch) == WATCH_FINALIZER && !reach.finalizing)
            try_finalizer(watch);
    }
}

static bool try_all(void)
{
    bool undecided = traced_mark_all();
    FOR_EACH_WATCH (watch, WATCH_ENTRY, reach.full)
        undecided |= try_entry(watch->owner);
    if (reach.compacts)
        FOR_EACH_WATCH (watch, WATCH_HANDLE, true)
            undecided |= try_handle(watch->owner);
    if (!reach.finalizing)
        FOR_EACH_WATCH (watch, WATCH_FINALIZER, reach.full)
            undecided |= try_finalizer(watch);
    return undecided;
}

/* With no rule undecided, the marker need not report, and may use other cores. */
static bool settle(void)
{
    GENC_ASSERT(world_is_stopped());
    enum mark_status status;
    do {
        ARRAY_CLEAR(&reach.reported);
        mark_report_watched(report);
        if (!try_all()) {
            mark_report_watched(NULL);
            ARRAY_CLEAR(&reach.reported);
        }
        while ((status = mark_drain(MARK_NO_DEADLINE)) == MARK_DONE && reach.reported.count)
            follow(block_at(reach.reported.items[--reach.reported.count]));
    } while (status == MARK_DONE && reach.reported.has_failed);
    mark_report_watched(NULL);
    ARRAY_RELEASE(&reach.reported);
    return status == MARK_DONE;
}

/* The queue is scanned as it stands. Draining as it goes keeps the stack small and in the cache. */
static bool mark_queue(void)
{
    enum { BATCH_WATCHES = 1024 };
    const struct watch_table *table = &watch_tables[WATCH_READY];
    for (size_t index = reach.full ? 0 : table->old_count; index < table->count;
         index += BATCH_WATCHES) {
        size_t bytes = GENC_MIN(table->count - index, BATCH_WATCHES) * sizeof(struct watch);
        mark_view(&(struct view){0, (const void *)watch_at(WATCH_READY, index), bytes});
        if (mark_drain(MARK_NO_DEADLINE) != MARK_DONE)
            return false;
    }
    return true;
}

bool dependent_mark_live(bool full, bool compacts)
{
    reach.full = full;
    reach.compacts = compacts;
    reach.finalizing = false;
    if (compacts)
        compact_begin();
    /* What an ordered finalizer leads to waits until it has run, not only until it is queued. */
    return (!finalizer_any_is_ordered() || mark_queue()) && settle();
}

/* Marks from a view of the block, except where it points into the block. */
static void mark_others(const struct view *view, void *context)
{
    const struct block *block = context;
    const struct layout *layout = layout_of(*block);
    for (size_t at = -view->address % POINTER_BYTES; at + POINTER_BYTES <= view->size;
         at += POINTER_BYTES) {
        const void *word = *(void *const *)(view->bytes + at);
        if ((uintptr_t)word - block->start >= block->slot_bytes &&
            (!layout || layout_has_pointer_at(layout, view->address + at - block->start)))
            mark_word(word);
    }
}

bool dependent_mark_ordered(void)
{
    FOR_EACH_WATCH (watch, WATCH_FINALIZER, reach.full) {
        if (finalizer_order(watch) <= GENC_ORDER_ANY || fate_is_marked(watch->target))
            continue;
        struct block block = block_at(watch->target);
        struct watch *tracer = watch_find(block, WATCH_TRACER);
        bool ignores_self = finalizer_order(watch) == GENC_ORDER_OTHERS;
        if (tracer)
            traced_mark_contents(tracer, ignores_self);
        else if (!ignores_self)
            mark_contents(block);
        else if (word_site(*block.word) != SITE_ATOMIC &&
                 !memory_visit((struct range){block.start, block.start + block.slot_bytes},
                               mark_others, &block))
            return false;
    }
    return settle();
}

bool dependent_mark_finalizable(void)
{
    reach.finalizing = true;
    return mark_queue() && settle();
}
