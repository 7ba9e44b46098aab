/* Lists whose nodes hold the XOR of their two neighbours' addresses. One is found from an end,
 * whose link is a plain pointer, or from two neighbours that something else keeps. */
#pragma once

#include "gc/collect/names/samples.h"

/* Notes the ends in a view of blocks. `link_places` is by class, as an earlier search's samples
 * have it. */
void xor_lists_find_ends(struct name_samples *samples, const uint64_t *link_places,
                         const struct view *view);

/* Whether the word at `at` is where a long list that has been walked has its links. */
bool xor_lists_own(struct block holder, uintptr_t at);

enum xor_shape { XOR_NO_LIST, XOR_LIST, XOR_RING };

/* No thread of the program runs. Visits the nodes of each list in the samples, and forgets its
 * ends. Returns the greatest shape among them. */
enum xor_shape xor_lists_walk(struct name_samples *samples,
                              void (*visit)(struct block node, void *context), void *context);
