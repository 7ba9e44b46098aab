/* Soft, weak and phantom references. Collector's lock held. */
#pragma once

#include "gc/refs/watch.h"

/* World stopped. Clears the soft and weak references to unmarked blocks, before finalizers bring
 * any back. Whether a reference is reachable, and so is enqueued, only sifting can tell. */
void reference_clear_weak(bool full);

void reference_sift(bool full);

/* The target is being freed. */
void reference_end(struct watch *watch);
