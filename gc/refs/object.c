#include "gc/refs/object.h"

#include "base/check.h"
#include "gc/collect/collect.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/cards.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "gc/refs/managed.h"

#define FIELD(type, name) ((uint64_t)1 << offsetof(struct type, name) / sizeof(void *))
#define REF_FIELDS (FIELD(genc_ref, queue) | FIELD(genc_ref, data))
#define ENTRY_LINKS (FIELD(map_entry, next) | FIELD(map_entry, map))

static struct {
    size_t bytes;
    uint64_t pointers;
} shapes[OBJECT_TYPES] = {
    [OBJECT_SOFT] = {sizeof(struct soft_ref), REF_FIELDS | FIELD(soft_ref, strong)},
    [OBJECT_WEAK] = {sizeof(genc_ref), REF_FIELDS},
    [OBJECT_PHANTOM] = {sizeof(genc_ref), REF_FIELDS},
    [OBJECT_ENTRY] = {sizeof(struct map_entry), ENTRY_LINKS | FIELD(map_entry, value)},
    [OBJECT_HANDLE] = {sizeof(genc_handle), FIELD(genc_handle, target)},
    [OBJECT_QUEUE] = {sizeof(genc_queue), FIELD(genc_queue, first) | FIELD(genc_queue, last)},
    [OBJECT_MAP] = {sizeof(genc_map), FIELD(genc_map, buckets)},
};

bool object_add_layouts(void)
{
    static layout_id last;
    GENC_ASSERT(collect_is_locked_here());
    while (last + 1 < OBJECT_TYPES) {
        /* An element as long as the bitmap, so that the slot's spare bytes are never scanned. */
        layout_id id = layout_add((struct layout){64, &shapes[last + 1].pointers});
        if (!id)
            return false;
        GENC_CHECK(id == last + 1);
        last = id;
    }
    return true;
}

void object_weaken(bool values, bool handles)
{
    shapes[OBJECT_ENTRY].pointers = ENTRY_LINKS | (values ? 0 : FIELD(map_entry, value));
    shapes[OBJECT_HANDLE].pointers = handles ? 0 : FIELD(genc_handle, target);
}

void *object_alloc(enum object_type type)
{
    return managed_alloc_typed(shapes[type].bytes, type);
}

/* The next cycle scans it, and so revives whatever it leads to that still waits. */
static void make_old(struct block block)
{
    slot_word word = GENC_LOAD(*block.word);
    if (word_is_quarantined(word))
        origins_note_life(block, word, true);
    word_set_state(block.word, colour_old_state() | (word_state(word) & STATE_WATCHED));
    cards_set(range_pages((struct range){block.start, block.start + block.slot_bytes}));
}

bool object_revive(const void *pointer)
{
    struct block block;
    collect_lock();
    bool is_block = block_find_exact(pointer, &block);
    if (is_block && !heap_is_marking() && !state_is_new(word_load_state(block.word)) &&
        fate_of(block.start) == FATE_GONE)
        make_old(block);
    collect_unlock();
    return is_block || refs_fail_null(EINVAL);
}

static void complete(const void *object)
{
    client_watch(block_at((uintptr_t)object));
}

void *object_new(enum object_type type)
{
    void *object = object_alloc(type);
    if (object) {
        collect_lock();
        complete(object);
        collect_unlock();
    }
    return object;
}

bool object_watch(void *object, enum watch_kind kind, const struct block *target)
{
    struct watch *watch = watch_add(kind, target);
    if (!watch)
        return refs_fail_null(ENOMEM);
    watch->owner = object;
    complete(object);
    return true;
}
