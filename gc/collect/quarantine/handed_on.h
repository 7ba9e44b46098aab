/* Blocks in the quarantine whose owner the program has freed. The program may first have copied
 * the owner, as realloc does, and the copy would be lost later than they were: they would expire
 * while it still waits. So they count as reachable until a whole full cycle has seen them. */
#pragma once

#include "gc/heap/heap.h"

/* Any thread, with no heap lock held. The program is about to free or move this lost or held block.
 */
void handed_on_note_owner(struct block owner);

/* World stopped: as marking begins, with the roots in each stop, and once it cannot fail. */
void handed_on_begin(bool full);
void handed_on_mark(void);
void handed_on_end(void);
