/* Allocating while stacks are recorded. With STACKS_ALL every call of the malloc family comes here.
 * With STACKS_SAMPLED the fast path stays on, and is switched off for short bursts. */
#pragma once

#include "gc/alloc.h"
#include "gc/observe/record/allocations.h"
#include "gc/resize.h"

/* Does alloc_init, and settles which stacks are recorded. Before the first allocation; idempotent.
 */
void record_init(void);

/* Collector's lock held. Changes that later, and forgets earlier records. Returns why not, or NULL.
 */
const char *record_change(unsigned stacks);

/* In the child, before the locks are released. */
void record_after_fork(void);

/* With STACKS_ALL, what this thread allocates in between is no leak. Calls nest. */
void record_ignore_allocations(bool starts);

static inline bool record_is_on(void)
{
    return GENC_LOAD(allocations.stacks) != STACKS_NONE;
}

/* Meant to be tail-called by the malloc family; otherwise the walk is just a little longer. */
void *record_alloc(size_t bytes, struct caller caller, size_t alignment_bytes, bool zeroed);

/* The same, and zeroed, for a request below the limit; which is 0 unless all stacks are recorded.
 */
GENC_SHARED size_t record_quick_limit_bytes;
void *record_alloc_quickly(size_t bytes, struct caller caller);

/* As alloc_resize; the second in any mode. */
void *record_resize(void *pointer, size_t bytes);

GENC_INLINE void *record_resize_any(void *pointer, size_t bytes)
{
    if (GENC_UNLIKELY(GENC_LOAD(allocations.wants_resizes)))
        return record_resize(pointer, bytes);
    return alloc_resize(pointer, bytes);
}

/* As alloc_usable_bytes. With STACKS_ALL from the start, that is the size that was asked for, since
 * only those bytes are searched for pointers. */
size_t record_usable_bytes(const void *pointer);

/* With STACKS_ALL, gives a new block from the API the stack that starts at `frame`. */
void record_collected(const void *pointer, size_t bytes, const struct frame *frame,
                      struct caller caller);
