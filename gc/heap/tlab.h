/* Thread-local allocation buffers: per thread and size class, a bounded stack of cached slots.
 * The inline paths take no lock. The collector ignores cached slots, so the thread may be stopped
 * at any instruction. A signal handler may also jump out of the inline paths at any instruction,
 * which loses one slot at most. Only tlab_drain touches another thread's bins. */
#pragma once

#include "gc/heap/arena.h"
#include "gc/heap/class.h"
#include "gc/heap/heap.h"

#include <string.h>

/* The entry below the bottom has no block, nor has one that was drained. A bin that is not set up
 * is both empty and full. */
struct bin {
    struct slot *top, *limit;
};

GENC_SHARED GENC_THREAD_LOCAL struct tlab_handle {
    struct bin *bins;  /* by class */
    size_t free_count; /* not yet added to the process's */
} tlab_here;

/* NULL when the bin is empty. Otherwise tells whether the whole slot is known to be zero. */
GENC_INLINE void *bin_pop_noting(struct bin *bin, unsigned site, bool *is_zeroed)
{
    struct slot *top = bin->top - 1;
    struct slot slot = *top;
    if (GENC_UNLIKELY(!slot.block))
        return NULL;
    bin->top = top;
    GENC_ORDER();
    if (GENC_UNLIKELY(top->block != slot.block)) { /* see tlab_drain */
        bin->top = top + 1;
        return NULL;
    }
    __builtin_prefetch(slot.block, 1);
    *is_zeroed = *slot.word == word_make(SITE_CACHED, STATE_ZEROED);
    return block_publish(slot.block, slot.word, site);
}

GENC_INLINE void *bin_pop(struct bin *bin, unsigned site)
{
    bool unused;
    return bin_pop_noting(bin, site, &unused);
}

/* As bin_pop, with the whole slot zeroed if `zeroed`. */
GENC_INLINE void *bin_pop_as(struct bin *bin, unsigned class_index, unsigned site, bool zeroed)
{
    bool is_zeroed = false;
    void *block = bin_pop_noting(bin, site, &is_zeroed);
    if (block && zeroed && !is_zeroed)
        memset(block, 0, size_classes[class_index].slot_bytes);
    return block;
}

/* The bin has room. */
GENC_INLINE void bin_push(struct bin *bin, struct slot slot)
{
    struct slot *top = bin->top;
    top->block = slot.block;
    GENC_ORDER(); /* keeps the two from being merged into a slower vector store */
    top->word = slot.word;
    GENC_ORDER();
    bin->top = top + 1;
    tlab_here.free_count++;
}

/* A block of the class, refilling the bin if it is empty. If `zeroed`, the whole refill is. NULL if
 * the heap cannot grow. */
void *tlab_alloc(unsigned class_index, unsigned site, bool zeroed);

/* Keeps a cached slot for reuse, first making room if the bin is full. */
void tlab_free(unsigned class_index, struct slot slot);

/* Returns all of this thread's cached slots to their arenas. */
void tlab_flush(void);

/* About once a second, from a slow path. Threads empty the bins that have not turned since the last
 * tick. */
void tlab_tick(void);

/* The capacity of the caches of idle threads, which have taken no slow path for a whole tick. */
size_t tlab_idle_bytes(void);

/* Returns the cached slots of every thread, or of the idle ones. They may be at any instruction.
 * `fence` has every thread pass a memory barrier, or fails. Never during a fork. */
void tlab_drain(bool only_idle, bool (*fence)(void));

/* Whether, since the last call to tlab_forget_habits, the program has freed a fair share of the
 * blocks that it took. */
bool tlab_program_frees(void);
void tlab_forget_habits(void);

/* About what all threads have cached. Takes no lock. */
size_t tlab_cached_bytes(void);
