/* Sampled stacks, at no cost to the fast path. Every few milliseconds of allocation, the fast path
 * is switched off for a burst of consecutive allocations. (Sampling at refills would be cheaper
 * still, but in a loop the same call always finds the cache empty, and seldom the one that leaks.)
 * A sample's node is labelled with its size class, whose exact totals later scale the samples. */
#pragma once

#include "gc/alloc.h"
#include "gc/collect/client.h"
#include "scan/modules/frame.h"

/* The client's hook. Sampled blocks are watched. */
void sampler_released(struct block block, enum release_cause cause);

/* As alloc_block, for each allocation that misses the fast path. */
void *sampler_alloc(const struct alloc_request *request, const struct frame *frame);

/* As alloc_resize. */
void *sampler_resize(void *pointer, size_t bytes, const struct frame *frame);
