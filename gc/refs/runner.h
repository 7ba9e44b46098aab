/* The threads that run finalizers: genc's own, and any of the program's that ask to. */
#pragma once

#include <stdbool.h>

/* No lock held. Starts genc's thread, unless it runs or is not wanted. False if it cannot. */
bool runner_start(void);

/* The same, if there are any finalizers: after a fork or a change of mode. */
bool runner_resume(void);

/* Collector's lock held. */
void runner_wake(void);
void runner_after_fork(void);

/* Collector's lock held, once. Gives queued finalizers a moment to run, which must be short: one
 * may be waiting for the caller. Returns whether any have been queued since the last call. */
bool runner_await_relief(void);
