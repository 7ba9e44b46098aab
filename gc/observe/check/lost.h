/* Tells directly from indirectly lost blocks, and finds the sites whose lost blocks lead to each.
 * World stopped. */
#pragma once

#include "gc/observe/check/sums.h"
#include "gc/observe/check/tracer.h"

/* Adds up the blocks that are still unmarked. Sets the tracer's `failure` if memory runs out. */
void lost_classify(struct tracer *tracer, struct sums *sums, size_t expected_count);
