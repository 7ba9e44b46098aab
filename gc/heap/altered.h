/* Heap pages that the program has protected, locked, mapped over, moved or unmapped. glibc unmaps
 * a large block when it is freed, so a program may leave such pages in one. Any thread. */
#pragma once

#include "gc/heap/heap.h"

/* glibc's first threshold for giving a block a mapping of its own. */
#define ALTERED_MIN_BYTES (128 * KIB)

/* The program is changing the pages from `address` on, which may be anywhere. */
void altered_note(uintptr_t address);

/* Whether the program has ever changed pages of this block's span. */
bool altered_is_possible(struct block block);

/* The program is about to pass `range` to mremap, which needs a single mapping. Under glibc a block
 * lies in one. Here tracking, huge pages and realloc split them, so it is copied if need be.
 * That may stop the world. `may_move` is whether the call could take the pages elsewhere. */
void altered_unify(struct range range, bool may_move);

/* Replaces the whole pages in `range` with fresh ones. On false, they must not be reused. */
bool altered_restore(struct range range);

/* Likewise, as the program gives up the block from `offset_bytes` on. */
bool altered_release(struct block block, size_t offset_bytes);
