/* One leak check, from taking the locks to delivering the snapshot. */
#pragma once

#include "gc/observe/report/occasion.h"

/* Whether a signal handler has interrupted this thread where it holds something that a check
 * needs, so that waiting would not help. */
bool leak_check_is_blocked(void);

/* These may be called from a signal handler. The first returns false if it would have to wait for
 * a lock. The second waits for a while, and then reports that the check could not run. */
bool leak_check_try(struct occasion *request);
void leak_check_run(struct occasion *request);
