/* Asking the kernel whether memory can be read, where a fault cannot be caught. Any thread, at any
 * time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum readable { READABLE_NO, READABLE_YES, READABLE_UNKNOWN /* a filter forbids asking */ };

/* Of the eight bytes at `address`. Costs one cheap system call. */
enum readable readable_ask(uintptr_t address);

/* Whether a system call is sure to fail with EFAULT on reading these bytes, or this string. A
 * wrapper asks before it reads what libc would pass on unread. */
bool readable_faults(const void *start, size_t bytes);
bool readable_text_faults(const char *text);
