/* Tells a queue whose items are never freed from a hidden list. Each dead item points to the next,
 * so one that is held, such as a dummy head from another call site, would keep all that ever
 * follow. Inside world_enter, once what pointers and names reach is marked. */
#pragma once

#include "gc/collect/origins/origins.h"

/* Whether this lost or held block leads, in single file, through more than `bytes` of unmarked
 * blocks, the last of which have only now been lost, into blocks in use that have grown in number.
 * If so, returns their origin. */
struct origin *endless_list_origin(struct block head, size_t bytes);

/* Counts the list that this unmarked block heads, or nothing if it seems to lie in the middle of
 * one. False if the list leads into a block in use, and has grown at that end. */
bool endless_count_list(struct block head, size_t *count);
