/* Tells live blocks from directly and indirectly lost ones. Inside world_enter, with the
 * collector's, the heap's and the call tree's locks held. */
#pragma once

#include "gc/observe/check/sums.h"

/* Stops the world and traces. Returns why the result cannot be trusted, or NULL. */
const char *classify_trace(struct sums *sums);

/* For sampled stacks. Takes the collector's word for what is lost, which needs no stop and no
 * trace. */
void classify_skim(struct sums *sums);
