/* genc's own memory: zeroed, and never scanned, so it may hold heap addresses.
 * (genc's globals and thread-locals are roots like any others, so they may not.)
 * Takes no lock: any thread may call these, in a signal handler or a stop too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whole pages. NULL when the kernel refuses. */
void *own_map(size_t bytes);

/* `bytes` is the size that was asked for. NULL is ignored. */
void own_unmap(void *memory, size_t bytes);

/* As own_map and own_unmap, for plain data that needs no page to itself. Small sizes take no system
 * call, and their memory is kept for reuse. Aligned for any type. */
void *own_alloc(size_t bytes);
void own_free(void *memory, size_t bytes);
