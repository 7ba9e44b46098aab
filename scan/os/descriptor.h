/* Reading /proc and /sys without showing in the program's descriptor table.
 *
 * A new descriptor takes the lowest free number, which another thread may be counting on, or be
 * about to replace with dup2. So a file is opened in the program's table only while no other
 * thread runs. Otherwise, and when that table is full, a short-lived thread with a table of its
 * own does the reading, which is much slower. No directory stays open: it would lead out of a
 * chroot. Everything here is called inside world_enter; failure is a negative errno. */
#pragma once

#include "base/own.h"

/* Reads the whole file, adds a terminating zero, and returns its length. */
long descriptor_read(const char *path, struct own_buffer *text);

/* Stores the directory's numeric names as ints, in the kernel's order, and returns their count.
 * A list of threads may include one that has ended since. */
long descriptor_list(const char *path, struct own_buffer *numbers);

/* Runs `work` where it may open descriptors unseen; it closes them again. That may be on a thread
 * with a 64 KiB stack, the caller's TLS and none of the program's descriptors. False if not run. */
bool descriptor_aside(void (*work)(void *argument), void *argument);

/* Runs `work` on such a thread, but with a copy of the program's table. False if not run. */
bool descriptor_with_copy(void (*work)(void *argument), void *argument);

/* How many threads the kernel counts, a zombie leader included. Opens nothing, so it is the cheap
 * way to check that a remembered list of threads is still complete. */
long descriptor_count_threads(void);

/* Whether there are several. Without /proc it takes libc's word, which misses a raw clone. */
bool descriptor_has_threads(void);

/* Whether it is certain that no other thread runs. */
bool descriptor_is_alone(void);

/* Runs `work` while no other thread does, stopping them if need be. Outside world_enter it can stop
 * none. False if not run. */
bool descriptor_run_alone(void (*work)(void *argument), void *argument);

/* Read-only and close-on-exec. Only while alone, or aside. */
long descriptor_open(const char *path);

/* As descriptor_read, from the start of an open file. */
long descriptor_read_open(long descriptor, struct own_buffer *text);
