/* Helper threads that exist only inside a stop. They are raw clones that glibc does not know and
 * that share the caller's TLS, so `work` uses no thread-local, errno or libc lock. */
#pragma once

enum { CREW_MAX = 8 };

typedef void crew_work(unsigned member, void *argument);

/* How many helpers could run beside the caller now, from 0 to CREW_MAX - 1. */
unsigned crew_available(void);

/* World stopped. Starts up to `count` helpers, numbered from 1, and returns how many started. */
unsigned crew_start(unsigned count, crew_work *work, void *argument);

/* Waits until the helpers have returned and the kernel no longer counts them as threads. */
void crew_join(void);
