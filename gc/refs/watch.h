/* Watches: records of what is to happen when a block goes. Collector's lock held.
 *
 * Each kind has one dense table, whose first `old_count` watches involve only old blocks, so a
 * minor cycle skips them. The watches of one block form a chain, found from the block's slot with
 * no hashing. A block's one-per-block kinds come first in its chain.
 *
 * Invariant: every address in a watch is a block. Each cycle drops the watches of what it dooms,
 * and a target is flagged STATE_WATCHED, so that free drops the rest. */
#pragma once

#include "gc/heap/heap.h"
#include "gc/refs/area.h"

enum watch_kind {
    WATCH_SOFT = 1,
    WATCH_WEAK,
    WATCH_PHANTOM,
    WATCH_ENTRY,
    WATCH_HANDLE,
    /* A block has at most one of each of these. */
    WATCH_FINALIZER,
    WATCH_READY, /* a finalizer that is queued */
    WATCH_OUTSIDE,
    WATCH_DESCRIPTOR,
    WATCH_TRACER,
    WATCH_KINDS,
};

/* A watch's place among the areas, counted in watches; 0 is none. */
typedef uint32_t watch_id;

struct watch {
    uintptr_t target;
    union {
        struct {
            void *owner;   /* the reference, map entry or handle */
            uint64_t note; /* for the kind's own use */
        };
        struct {
            void *data;
            void (*run)(void *block, void *data);
        };
        size_t outside_bytes;
    };
    watch_id next, previous;
};

struct watch_table {
    size_t count, old_count;
    size_t peak_count; /* the most that a cycle has met since the last trim */
};

GENC_SHARED struct watch_table watch_tables[WATCH_KINDS];

static inline struct watch *watch_at(enum watch_kind kind, size_t index)
{
    return (struct watch *)area_start(kind) + index;
}

static inline struct watch *watch_by_id(watch_id id)
{
    return id ? (struct watch *)area_base + id : NULL;
}

static inline enum watch_kind watch_kind_of(const struct watch *watch)
{
    return (enum watch_kind)(((uintptr_t)watch - area_base) / AREA_BYTES);
}

/* The watches of a kind that a cycle must look at. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `watch` is a name to declare */
#define FOR_EACH_WATCH(watch, kind, full)                                                          \
    for (struct watch *watch = watch_at(kind, (full) ? 0 : watch_tables[kind].old_count),          \
                      *watch##_end = watch_at(kind, watch_tables[kind].count);                     \
         (watch) < watch##_end; (watch)++)

#define FOR_EACH_LINKED(watch, block)                                                              \
    for (struct watch *watch = watch_first(block); (watch); (watch) = watch_by_id((watch)->next))
/* NOLINTEND(bugprone-macro-parentheses) */

struct watch *watch_first(struct block block);

/* The block's watch of a one-per-block kind, or NULL. */
struct watch *watch_find(struct block block, enum watch_kind kind);

/* A young watch for the caller to fill in, or NULL if memory is short. Except for a handle, it
 * makes the target managed. */
struct watch *watch_add(enum watch_kind kind, const struct block *target);

/* Turns a malloc block into one that skips the quarantine. */
void watch_make_managed(struct block block);

/* Fills the gap with other watches of the kind. */
void watch_remove(struct watch *watch);

/* Takes a watch out of its chain and leaves a hole, which has no target. */
void watch_unlink(struct watch *watch);

/* Moves a watch or a hole to a reserved place, in any table, that holds no watch. */
void watch_move(struct watch *to, struct watch *from);

/* Gives all of a block's watches to another, which has none, and which the caller then flags.
 * False if memory is short. */
bool watch_retarget(struct block from, struct block to);

/* What the coming sweep means for a block; a watch shares the least fate among its blocks. */
enum fate { FATE_GONE, FATE_YOUNG, FATE_OLD };

/* Asks `judge` about the watches that the cycle must look at, drops those that are gone and sets
 * the old ones apart. Where it answers FATE_GONE, `judge` may have left a hole itself. */
void watch_sift(enum watch_kind kind, bool full, enum fate (*judge)(struct watch *watch));

/* Gives back the memory of tables that have shrunk. Unless `tightly`, they keep what they have used
 * since the last time, since they will probably fill again. */
void watch_trim(bool tightly);
