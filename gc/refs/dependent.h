/* Marking that depends on other marks. A map entry leads to its value if its key is marked too, a
 * block leads to its finalizer's data and to what its tracer names, and in a compacting cycle a
 * handle leads to the contents of its block. The marker reports each watched block that it marks,
 * so each rule is tried a fixed number of times, however long a chain of them is.
 *
 * World stopped; called in this order. All return false if a block could not be read. */
#pragma once

#include <stdbool.h>

/* Completes the marks of what is strongly or softly reachable. */
bool dependent_mark_live(bool full, bool compacts);

/* Marks what unmarked blocks with ordered finalizers lead to, which must wait for those. */
bool dependent_mark_ordered(void);

/* Marks from the finalizers that are queued. */
bool dependent_mark_finalizable(void);
