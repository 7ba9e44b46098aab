/* System calls of the program's that change what genc may do. They are made unchanged. */
#pragma once

#include <stdbool.h>

/* Before any call through libc's `syscall`. May make the call itself: it then stores what `syscall`
 * would return, and returns true. */
bool observed_syscall(long number, const long arguments[6], long *result);

/* After any other. Leaves errno alone. */
void observed_syscall_returned(long number, const long arguments[6], long result);
