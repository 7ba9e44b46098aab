/* Erasing what calls that have returned left in the scratch registers and below the caller's frame.
 * Later frames would take in those stale pointers, and keep blocks that are expected to die. */
#pragma once

/* For any thread, however small its stack. */
void wipe_shallow(void);

/* For genc's own thread. */
void wipe_deep(void);
