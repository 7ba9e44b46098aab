/* One leak check, from taking the locks to delivering the snapshot. */
#pragma once

#include "gc/observe/leaks_request.h"

/* Whether a signal handler has interrupted this thread where it holds something that a check
 * needs, so that waiting would not help. */
bool leaks_thread_is_busy(void);

/* These may be called from a signal handler. The first returns false if it would have to wait for
 * a lock. The second waits for a while, and then reports that the check could not run. */
bool leaks_try_check(struct leaks_request *request);
void leaks_check(struct leaks_request *request);
