/* Reference queues. Collector's lock held. */
#pragma once

#include "genc.h"

#include <stdbool.h>

/* Safe in a stop. `ref` is cleared, and is enqueued only this once. */
void queue_append(genc_queue *queue, genc_ref *ref);

/* Closes the descriptors of queues that are gone. */
void queue_sift(bool full);

/* Gives the child descriptors of its own, under the same numbers. */
void queue_after_fork(void);
