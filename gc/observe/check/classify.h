/* Gives each block its fate. Inside world_enter, with the collector's, the heap's and the call
 * tree's locks held. */
#pragma once

#include "gc/observe/check/sums.h"

/* Stops the world and traces. Returns why the result cannot be trusted, or NULL. */
const char *classify_blocks(struct sums *sums);

/* The same in a copy of the stopped process, from the saved roots. */
const char *classify_in_copy(struct sums *sums);
