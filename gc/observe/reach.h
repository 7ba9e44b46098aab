/* Tells live blocks from directly and indirectly lost ones. Inside world_enter, with the
 * collector's, the heap's and the call tree's locks held.
 *
 * The collector keeps whatever might be a pointer. A report must not miss leaks that way, so here
 * a pointer is what it is to Valgrind: an aligned word, within the bytes that were asked for, that
 * points into the bytes that were asked for. */
#pragma once

#include "gc/observe/tally.h"

/* Stops the world and traces. Returns why it could not, and then every block counts as live. */
const char *reach_trace(struct tally *tally);

/* Takes the collector's word for what is lost, which needs no stop and no trace. */
void reach_skim(struct tally *tally);
