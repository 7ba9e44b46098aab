/* libc's `syscall`, behind an entry point that each CPU provides. */
#pragma once

typedef long waits_syscall_function(long number, long a, long b, long c, long d, long e, long f);

/* For every call but those that return on another stack or twice. */
waits_syscall_function waits_syscall;

/* For those, which the entry point jumps to without leaving a frame. */
waits_syscall_function *waits_next_syscall(void);
