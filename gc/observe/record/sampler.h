/* Sampled stacks, at no cost to the fast path. It is switched off for a burst of consecutive
 * allocations every few milliseconds of allocating, and whenever the heap has grown by a sixteenth.
 * (Sampling at refills would be cheaper still, but in a loop the same call always finds the cache
 * empty, and seldom the one that leaks.) Blocks of a page or more are also sampled by their bytes.
 *
 * A sample stands only for blocks of its own origin, so the rates need not be equal. */
#pragma once

#include "gc/alloc.h"
#include "gc/collect/state/client.h"
#include "scan/modules/frame.h"

/* A call site and a size class. A sample's node is labelled with it. */
static inline unsigned sampler_origin(unsigned site, unsigned class_index)
{
    return site * CLASS_COUNT + class_index;
}

/* The client's hook. Sampled blocks are watched. */
void sampler_released(struct block block, enum release_cause cause);

/* As alloc_block, for each allocation that misses the fast path. */
void *sampler_alloc(const struct alloc_request *request, const struct frame *frame);

/* As alloc_resize. */
void *sampler_resize(void *pointer, size_t bytes, const struct frame *frame);

/* Collector's lock held. Ends a burst, and leaves the fast path as it is. */
void sampler_stop(void);

/* In the child. Tells the parent's blocks from those to come, unless they are too many. */
void sampler_after_fork(void);
