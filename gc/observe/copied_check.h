/* A requested snapshot of a large heap is made by a copy of the process, while the program runs on.
 * The command repeats its request until it is answered, and a repeat collects the result. */
#pragma once

#include "gc/observe/report/occasion.h"

/* Inside world_enter, with the collector's lock held. False if the caller must make the check. */
bool copied_check_serve(const struct occasion *request);

/* In the child, which must not pass its parent's answer on. */
void copied_check_after_fork(void);
