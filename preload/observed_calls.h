/* System calls of the program's that change what genc may do. They are made unchanged. */
#pragma once

#include <stdbool.h>

/* If this is such a call, makes it, stores what libc's `syscall` would return, and returns true. */
bool observed_syscall(long number, const long arguments[6], long *result);
