#include "gc/refs/handle.h"

#include "gc/collect/collect.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"

static size_t ended_count;

bool handle_wants_compaction(const struct cycle_facts *facts)
{
    size_t count = watch_tables[WATCH_HANDLE].count;
    return facts->full && count && (facts->whole || ended_count > count / 2);
}

static void end(const struct watch *watch)
{
    GENC_STORE(((genc_handle *)watch->owner)->target, NULL);
    ended_count += state_is_old(word_load_state(block_at(watch->target).word));
}

static enum fate judge(struct watch *watch)
{
    enum fate fate = fate_least(fate_of(watch->target), fate_of((uintptr_t)watch->owner));
    if (fate == FATE_GONE)
        end(watch);
    else if (fate == FATE_YOUNG)
        mark_remember(watch->owner); /* the marker may not have seen this pointer */
    return fate;
}

void handle_sift(bool full, bool compacted)
{
    watch_sift(WATCH_HANDLE, full, judge);
    if (compacted)
        ended_count = 0;
}

void handle_end(struct watch *watch)
{
    end(watch);
    watch_remove(watch);
}

genc_handle *handle_new(void *block)
{
    struct block target;
    genc_handle *handle = object_check_block(block, &target) ? object_alloc(OBJECT_HANDLE) : NULL;
    if (!handle)
        return NULL;
    collect_lock();
    handle->target = block;
    bool watched = object_watch(handle, WATCH_HANDLE, &target);
    collect_unlock();
    return watched ? handle : NULL;
}

/* A stop that comes after the load finds the pointer in a register, which pins the block. */
void *genc_handle_get(const genc_handle *handle)
{
    return object_check(handle, OBJECT_HANDLE) ? GENC_LOAD(handle->target) : NULL;
}
