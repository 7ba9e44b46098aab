/* A last check when a signal ends the program. While such a signal's action is the default, a
 * handler stands in for it, which the wrappers of sigaction and signal keep out of sight. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Until this, no signal is guarded. Idempotent. */
void fatal_init(void);

bool fatal_guards(int number);

/* After the action of a guarded signal was read or set: puts what the program expects in `old`,
 * which may be NULL, and stands in if the action is now the default. */
void fatal_adjust(int number, struct sigaction *old);
