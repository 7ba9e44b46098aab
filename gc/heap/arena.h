/* Arenas: the spans of small blocks, sharded so that threads seldom share a lock or a cache line.
 * Slots move between an arena and a thread's cache in batches, in address order. */
#pragma once

#include "gc/heap/word.h"

#include <stddef.h>

/* A cached slot. The word's address rides along, so that malloc need not look it up. */
struct slot {
    void *block;
    slot_word *word;
};

/* The arena with the fewest threads, now with one more. */
unsigned arena_join(void);
void arena_leave(unsigned arena);

/* Caches up to `count` free slots into `slots`, the lowest address last, and returns how many.
 * Their words get `state`. 0 means that the heap cannot grow. */
size_t arena_take(unsigned arena, unsigned class_index, struct slot *slots, size_t count,
                  unsigned state);

/* Makes the next slots of this class come from a new, empty span. False if the heap cannot grow. */
bool arena_open_span(unsigned arena, unsigned class_index);

/* Returns cached slots, which may belong to any arena. */
void arena_give(const struct slot *slots, size_t count);

/* For the sweeper. Between lock and unlock it frees `freed_count` of the span's words; the span is
 * deleted if that empties it. Locking fails if `span` no longer starts a span of small blocks. */
bool arena_lock_span(size_t span);
void arena_unlock_span(size_t span, size_t freed_count);

/* Lets go of the spans that slots were being taken from, so that they can be deleted or trimmed. */
void arena_trim(void);

/* About once a second. Does that too. */
void arena_tick(void);

/* Which spans give up their free pages. */
enum arena_reach {
    ARENA_STALE, /* those that are over half free, and have been for a whole tick */
    ARENA_LOOSE, /* those that are over half free */
    ARENA_ALL,
};

/* Returns free pages inside spans to the kernel, the emptiest spans first, and tells how much.
 * `budget_bytes` falls by the free slots that it looks at, and it stops at 0. */
size_t arena_return_pages(enum arena_reach reach, size_t *budget_bytes);

/* No more arenas are made than this; 0 restores the default. */
void arena_set_limit(unsigned count);
unsigned arena_cpu_count(void);

/* Brings heap_used_bytes up to date. */
void arena_report_all(void);

/* Takes or gives back all the heap's locks, for a stop or a fork. In between, this thread may
 * still allocate and free. */
void arena_lock_heap(void);
void arena_unlock_heap(void);
