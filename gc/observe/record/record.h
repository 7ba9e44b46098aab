/* Allocating while stacks are recorded. With STACKS_ALL every call of the malloc family comes here.
 * With STACKS_SAMPLED the fast path stays on, and is switched off for short bursts. */
#pragma once

#include "gc/alloc.h"

/* Does alloc_init, and settles which stacks are recorded. Before the first allocation; idempotent.
 */
void record_init(void);

/* Meant to be tail-called by the malloc family; otherwise the walk is just a little longer. */
void *record_alloc(size_t bytes, struct caller caller, size_t alignment_bytes, bool zeroed);

/* The same, and zeroed, for a request below the limit; which is 0 unless all stacks are recorded.
 */
GENC_SHARED size_t record_quick_limit_bytes;
void *record_alloc_quickly(size_t bytes, struct caller caller);

/* As alloc_resize. */
void *record_resize(void *pointer, size_t bytes);

/* With STACKS_ALL, the size that was asked for: only those bytes are searched for pointers. */
size_t record_usable_bytes(const void *pointer);
