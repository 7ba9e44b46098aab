/* Which heap pages the program wrote. A tracker may call a clean page written, but never a written
 * page clean: a page counts as written unless it has been protected and not written since.
 * Protection is invisible to the program and to system calls. Called inside world_enter, with
 * page-aligned ranges of mapped heap, whether or not the world is stopped. */
#pragma once

#include "base/range.h"

/* Starts tracking, or checks that it still works; cheap when it does. Call it at the start of
 * each stop or slice that uses the rest. While it is false, every page counts as written. */
bool tracker_ready(void);

/* For the log: "userfaultfd", or "none (why)". */
const char *tracker_name(void);

/* Visits the written parts of `range` in address order; on any failure, all the rest of it. */
void tracker_written(struct range range, range_visitor *visit, void *context);

/* As tracker_written, and protects each present page before it is visited. */
void tracker_protect(struct range range, range_visitor *visit, void *context);

/* Makes `range` count as written, which is quicker than the faults of writing to it. */
void tracker_unprotect(struct range range);

/* Removes all protection, so that writes cost nothing until tracker_ready is called again, and
 * gives up the descriptors. For that it may stop the world for a moment. */
void tracker_stop(void);
