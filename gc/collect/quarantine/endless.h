/* Tells a queue whose items are never freed from a hidden list. Each dead item points to the next,
 * so one that is held, such as a dummy head from another call site, would keep all that ever
 * follow. Inside world_enter, once what pointers and names reach is marked. */
#pragma once

#include "gc/heap/heap.h"

/* Whether this unmarked block leads, by a single file of more than `bytes` of convicted blocks,
 * into a block that is in use. */
bool endless_list_follows(struct block head, size_t bytes);
