/* References, queues, maps and handles: typed blocks, whose layouts leave out the weak fields.
 * An object's type is its layout's id, and it is flagged STATE_WATCHED once it is complete. */
#pragma once

#include "gc/collect/mark/colour.h"
#include "gc/collect/mark/layout.h"
#include "gc/refs/watch.h"
#include "genc.h"

#include <errno.h>

enum object_type {
    OBJECT_NONE,
    OBJECT_SOFT,
    OBJECT_WEAK,
    OBJECT_PHANTOM,
    OBJECT_ENTRY,
    OBJECT_HANDLE,
    OBJECT_QUEUE,
    OBJECT_MAP,
    OBJECT_TYPES,
};

struct genc_ref {
    void *target; /* weak; NULL once cleared */
    union {
        genc_queue *queue; /* until it is cleared */
        genc_ref *next;    /* while it is in the queue */
    };
    void *data;
};

struct soft_ref {
    genc_ref ref;
    void *strong; /* the target, held strongly; NULL while a cycle that is short of memory runs */
    uint64_t used_ticks;
};

struct map_entry {
    void *key;   /* weak; NULL once removed */
    void *value; /* see object_weaken */
    struct map_entry *next;
    genc_map *map;
};

struct genc_handle {
    void *target; /* see object_weaken */
};

struct genc_queue {
    genc_ref *first, *last;
    uint32_t wake_count; /* a futex */
    bool has_waiters, has_descriptor;
    int descriptor;
};

struct genc_map {
    struct map_entry **buckets;
    size_t bucket_count, entry_count;
};

/* Collector's lock held, before any other layout is added. False if memory is short. */
bool object_add_layouts(void);

/* An entry's value and a handle's target are ordinary pointers, except that a cycle may hide them
 * from the marker, to mark them by its own rules. Collector's lock held. */
void object_weaken(bool values, bool handles);

/* A zeroed block for such an object, or NULL with errno set. After refs_start, with no lock
 * held. */
void *object_alloc(enum object_type type);

/* The same, for an object that is complete while it is all zero. */
void *object_new(enum object_type type);

/* Collector's lock held. Completes a new object as the owner of a watch on `target`. False, with
 * errno set, if memory is short. */
bool object_watch(void *object, enum watch_kind kind, const struct block *target);

static inline enum object_type object_type_of(struct block block)
{
    slot_word word = GENC_LOAD(*block.word);
    if (word_site(word) != SITE_TYPED || !(word_state(word) & STATE_WATCHED))
        return OBJECT_NONE;
    layout_id id = *layout_trailer(block.start, block.slot_bytes);
    return id < OBJECT_TYPES ? (enum object_type)id : OBJECT_NONE;
}

/* The program may bring out a block that it had hidden after a cycle has doomed it and before the
 * sweep has come to it. Keeps such a block. False, with errno set, if it is too late. */
bool object_revive(const void *pointer);

/* As block_find_exact, for an argument that is to be watched: sets errno if it is not a block.
 * After refs_start. */
static inline bool object_check_block(const void *pointer, struct block *block)
{
    if (GENC_UNLIKELY(!block_find_exact(pointer, block))) {
        errno = EINVAL;
        return false;
    }
    slot_word word = GENC_LOAD(*block->word);
    bool is_safe =
        state_is_new(word_state(word)) || colour_is_black(word_state(word)) || heap_is_marking();
    return GENC_LIKELY(is_safe && word_is_block(word)) || object_revive(pointer);
}

/* The type of an argument, if it is from `first` to `last`. If not, OBJECT_NONE with errno set. */
static inline enum object_type object_check_among(const void *pointer, enum object_type first,
                                                  enum object_type last)
{
    struct block block;
    enum object_type type = block_find_exact(pointer, &block) ? object_type_of(block) : OBJECT_NONE;
    if (GENC_LIKELY(type >= first && type <= last))
        return type;
    errno = EINVAL;
    return OBJECT_NONE;
}

static inline bool object_check(const void *pointer, enum object_type type)
{
    return object_check_among(pointer, type, type) != OBJECT_NONE;
}
