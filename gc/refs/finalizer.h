/* Finalizers of blocks that are still reachable. Collector's lock held.
 *
 * One from genc_finalize_ordered has its order, plus one, in the top byte of its watch's note,
 * above the function. */
#pragma once

#include "gc/refs/watch.h"
#include "genc_runtime.h"
#include "scan/roots/roots.h"

enum { FINALIZER_PLAIN = -1, FINALIZER_ORDER_SHIFT = 56 };

static inline int finalizer_order(const struct watch *watch)
{
    return (int)(watch->note >> FINALIZER_ORDER_SHIFT) - 1;
}

/* Whether genc_finalize_ordered has ever been used. */
bool finalizer_any_is_ordered(void);

/* As genc_finalize_ordered; the order may be FINALIZER_PLAIN. Returns an errno value. */
int finalizer_set(struct block block, struct genc_finalizer wanted, struct genc_finalizer *old);

/* World stopped. Queues the finalizers of unmarked blocks; those with GENC_ORDER_LAST only if
 * `takes_last`. Returns whether it left any such. */
bool finalizer_sift(bool full, bool takes_last);

void finalizer_queue_all(void);

/* The block is being freed. `watch` is its finalizer, queued or not. */
void finalizer_end(struct watch *watch);

/* Reports each finalizer's data as a root, and the blocks of those that are queued. */
void finalizer_visit(root_visitor *visit, void *context);
