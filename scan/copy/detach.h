/* What a new copy of the process does so that the program cannot notice it. In the copy, which must
 * end if either of these fails. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* While the program is still stopped. Lets go of all that the program could miss, and arranges to
 * die with it. */
bool detach_from_program(pid_t parent);

/* Afterwards. Checks that all of the heap was copied. */
bool detach_finish(void);
