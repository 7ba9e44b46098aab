/* Marking that depends on other marks. A map entry leads to its value if its key is marked too, a
 * block leads to its finalizer's data, and in a compacting cycle a handle leads to the contents of
 * its block. The marker reports each watched block that it marks, so each rule is tried a fixed
 * number of times, however long a chain of them is.
 *
 * World stopped. Both return false if a block could not be read. */
#pragma once

#include <stdbool.h>

/* Completes the marks of what is strongly or softly reachable. */
bool dependent_mark_live(bool full, bool compacts);

/* Then marks from the finalizers that are queued. */
bool dependent_mark_finalizable(void);
