/* Reading /proc and /sys without showing in the program's descriptor table.
 *
 * A new descriptor takes the lowest free number, which another thread may be counting on, or be
 * about to replace with dup2. So while other threads run, and when the table is full, a short-lived
 * thread with a table of its own does the reading, which is much slower. That table starts as a
 * copy. If closing a copy could have an effect, the program's table is used after all. No directory
 * stays open: it would lead out of a chroot.
 *
 * Everything here is called inside world_enter; failure is a negative errno. */
#pragma once

#include "base/array.h"

struct int_array ARRAY(int);

/* Reads the whole file, adds a terminating zero, and returns its length. */
long descriptor_read(const char *path, struct byte_array *text);

/* Stores the directory's numeric names, in the kernel's order, and returns their count.
 * A list of threads may include one that has ended since. */
long descriptor_list(const char *path, struct int_array *numbers);

/* Runs `work` where it may open descriptors unseen; it closes them again. That may be on a thread
 * with a 64 KiB stack, the caller's TLS and none of the program's descriptors. False if not run. */
bool descriptor_aside(void (*work)(void *argument), void *argument);

/* Whether all of the program's descriptors can be copied and closed without effect. */
bool descriptor_table_may_be_copied(void);

/* Runs `work` on such a thread, but with a copy of the program's table. False if not run. */
bool descriptor_with_copy(void (*work)(void *argument), void *argument);
