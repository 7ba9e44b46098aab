/* Emptying sparse spans. In a compacting cycle a block that a marked handle leads to is scanned but
 * left white, so one that is still white at the end has no direct pointer and may move. The sweep
 * reclaims what it leaves behind. World stopped; called in this order. */
#pragma once

#include "gc/heap/heap.h"

void compact_begin(void);

/* A marked handle leads to this block. */
void compact_reach(struct block block);

/* Adds the blocks that stayed white to the marker's totals. */
void compact_count_movable(void);

/* Moves or blackens each of those. Returns whether it moved any. */
bool compact_move(void);

/* By all cycles so far. Any thread. */
uint64_t compact_moved_bytes(void);
