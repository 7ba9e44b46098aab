/* Bringing every other thread into the park. Called inside world_enter. */
#pragma once

#include <sys/types.h>

/* Before the park opens. A reason if a thread that missed an earlier stop would miss this one. */
const char *stop_all_prepare(pid_t pid, pid_t caller);

/* With the park open. NULL once every thread that can run the program's code is parked. */
const char *stop_all_run(void);
