/* Memory outside the heap that blocks own. Collector's lock held. */
#pragma once

#include "gc/refs/watch.h"

size_t outside_total_bytes(void);

void outside_sift(bool full);

/* The owner is being freed. */
void outside_end(struct watch *watch);

/* Returns an errno value. */
int outside_set(struct block block, size_t bytes);
