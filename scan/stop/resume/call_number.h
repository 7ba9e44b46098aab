/* Which system call has just ended. The kernel has overwritten the number with the result, so it
 * is recovered from the code that led up to the call. Each CPU implements this in its own folder.
 */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

enum { CALL_UNKNOWN = -1 };

/* `context` is at the instruction after a system call. Safe in a signal handler. */
long call_number_find(const ucontext_t *context);

/* Whether unwind tables describe the code at `context`, as they do C, C++ and Rust but not Go. */
bool call_number_has_tables(const ucontext_t *context);
