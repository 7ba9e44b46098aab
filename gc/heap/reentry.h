/* Memory for a signal handler that allocates after interrupting the allocator, which holds a lock.
 * That is not allowed, but handlers that call exit or printf are common and mostly get away with it
 * under glibc, so they must not hang. This memory is a root, and is never reused. */
#pragma once

#include <stddef.h>

/* Zeroed, or NULL. Takes no lock. */
void *reentry_alloc(size_t bytes, size_t alignment_bytes);

/* The size of a block from reentry_alloc; 0 for any other pointer. */
size_t reentry_bytes(const void *pointer);
