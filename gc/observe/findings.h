/* Gathering all that a check finds. Inside world_enter, with the collector's lock held. */
#pragma once

#include "gc/observe/check/sums.h"
#include "gc/observe/report/publish.h"

/* The call tree's lock and the heap's. */
void findings_lock(void);
void findings_unlock(void);

/* With those held, which it releases. `classify` is one of classify.h's. */
void findings_gather(struct findings *findings, enum snapshot_cause cause,
                     const char *(*classify)(struct sums *sums));
