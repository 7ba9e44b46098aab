/* Finalizers of blocks that are still reachable. Collector's lock held. */
#pragma once

#include "gc/heap/heap.h"
#include "scan/roots/roots.h"

/* World stopped, with only what is strongly or softly reachable marked. Queues the finalizers of
 * all other blocks. */
void finalizer_sift(bool full);

/* Drops the block's finalizer, queued or not, if it has one. */
void finalizer_cancel(struct block block);

/* Reports each finalizer's data as a root, and the blocks of those that are queued. */
void finalizer_visit(root_visitor *visit, void *context);
