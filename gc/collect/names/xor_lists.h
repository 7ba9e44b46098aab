/* Lists whose nodes hold the XOR of their two neighbours' addresses. One is found from an end,
 * whose link is a plain pointer, or from two neighbours that something else keeps. */
#pragma once

#include "gc/collect/names/samples.h"

/* Notes the ends in a view of blocks. */
void xor_lists_find_ends(struct name_samples *samples, const struct link_places *wanted,
                         const struct view *view);

/* Whether the word at `at` is where a long list that has been walked has its links. */
bool xor_lists_own(struct block holder, uintptr_t at);

/* Returns whether nothing had kept the node yet. */
typedef bool xor_visitor(struct block node, void *context);

struct xor_keeper {
    xor_visitor *keep_node;
    /* Neighbours are only sampled, so a site that has lists which no end leads to may have more. */
    xor_visitor *keep_site;
    void *context;
};

/* No thread of the program runs. Keeps each list in the samples, and forgets them. Returns whether
 * there was any. */
bool xor_lists_walk(struct name_samples *samples, const struct xor_keeper *keeper);
