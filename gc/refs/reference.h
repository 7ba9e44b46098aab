/* Soft, weak and phantom references. Collector's lock held. */
#pragma once

#include "gc/refs/watch.h"
#include "genc.h"

/* World stopped. Clears the soft and weak references to unmarked blocks, before finalizers bring
 * any back. Whether a reference is reachable, and so is enqueued, only sifting can tell. */
void reference_clear_weak(bool full);

void reference_sift(bool full);

/* The target is being freed. */
void reference_end(struct watch *watch);

/* No lock held. `kind` is soft, weak or phantom. */
genc_ref *reference_new(enum watch_kind kind, void *target, genc_queue *queue);
