/* Blocks that have a span to themselves. */
#pragma once

#include "gc/heap/heap.h"

/* NULL if the heap cannot grow. */
void *large_alloc(size_t bytes, size_t alignment_bytes, bool zeroed, unsigned site);

/* Frees the block at `start`, unless another thread just has. Returns whether it did. */
bool large_free(uintptr_t start);

/* Pages lock held. */
void large_delete(size_t span);

/* Grows or shrinks a large block where it is, if it can. */
bool large_resize(uintptr_t start, size_t bytes);

/* Moves the contents of a large block to a longer one, by moving pages where that is quicker. */
void large_move(void *to, void *from, size_t bytes);
