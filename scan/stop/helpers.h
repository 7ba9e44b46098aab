/* Helper threads that exist only inside a stop. They are raw clones that glibc does not know and
 * that share the caller's TLS, so `work` uses no thread-local, errno or libc lock. */
#pragma once

enum { MARKERS_MAX = 8 };

typedef void helpers_work(unsigned number, void *argument);

/* How many helpers could run beside the caller now, from 0 to MARKERS_MAX - 1. */
unsigned helpers_available(void);

/* World stopped. Starts up to `count` helpers, numbered from 1, and returns how many started. */
unsigned helpers_start(unsigned count, helpers_work *work, void *argument);

/* Waits until the helpers have returned and the kernel no longer counts them as threads. */
void helpers_join(void);
