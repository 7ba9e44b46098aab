#include "gc/refs/dependent.h"

#include "base/own.h"
#include "gc/refs/compact.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"

static struct {
    bool full, compacts;
    bool finalizing; /* every key and finalizable block that is still watched is marked */
    struct own_buffer reported;
    size_t reported_count;
    bool lost_report; /* for want of memory, so every rule must be tried again */
} reach;

static void report(struct block block)
{
    if (own_reserve(&reach.reported, (reach.reported_count + 1) * sizeof block.start))
        ((uintptr_t *)reach.reported.data)[reach.reported_count++] = block.start;
    else
        reach.lost_report = true;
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
    if (!fate_is_marked(watch->target))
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
    if (reach.finalizing)
        return;
    FOR_EACH_LINKED (watch, block) {
        if (watch_kind_of(watch) == WATCH_ENTRY)
            try_entry(watch->owner);
        else if (watch_kind_of(watch) == WATCH_FINALIZER)
            try_finalizer(watch);
    }
}

static bool try_all(void)
{
    bool undecided = false;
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
    enum mark_status status;
    do {
        reach.lost_report = false;
        reach.reported_count = 0;
        mark_report_watched(report);
        if (!try_all()) {
            mark_report_watched(NULL);
            reach.reported_count = 0;
            reach.lost_report = false;
        }
        while ((status = mark_drain(MARK_NO_DEADLINE)) == MARK_DONE && reach.reported_count)
            follow(block_at(((uintptr_t *)reach.reported.data)[--reach.reported_count]));
    } while (status == MARK_DONE && reach.lost_report);
    mark_report_watched(NULL);
    own_release(&reach.reported);
    return status == MARK_DONE;
}

bool dependent_mark_live(bool full, bool compacts)
{
    reach.full = full;
    reach.compacts = compacts;
    reach.finalizing = false;
    if (compacts)
        compact_begin();
    return settle();
}

/* The queue is scanned as it stands. Draining as it goes keeps the stack small and in the cache. */
bool dependent_mark_finalizable(void)
{
    enum { BATCH_WATCHES = 1024 };
    const struct watch_table *table = &watch_tables[WATCH_READY];
    reach.finalizing = true;
    for (size_t index = reach.full ? 0 : table->old_count; index < table->count;
         index += BATCH_WATCHES) {
        size_t bytes = GENC_MIN(table->count - index, BATCH_WATCHES) * sizeof(struct watch);
        mark_view(&(struct view){0, (const void *)watch_at(WATCH_READY, index), bytes});
        if (mark_drain(MARK_NO_DEADLINE) != MARK_DONE)
            return false;
    }
    return settle();
}
