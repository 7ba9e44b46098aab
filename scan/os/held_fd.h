/* Descriptors that serve more than one use.
 *
 * They are opened only while no other thread runs, and closed before the program runs again. The
 * exception lasts from held_fd_hold until held_fd_let_go. Then they lie at high numbers, where the
 * program may close or replace them at any moment. So while other threads run, they are never
 * written to or closed, and what is read from one counts only if it is still ours afterwards.
 *
 * Called inside world_enter unless stated; failure is a negative errno. */
#pragma once

#include "base/array.h"

enum held_fd { HELD_FD_MAPS, HELD_FD_STATUS, HELD_FD_PAGEMAP, HELD_FD_USERFAULT, HELD_FD_COUNT };

/* Returns a new close-on-exec descriptor. */
typedef long held_fd_opener(const char *path);

/* The descriptor, after checking that it is still ours and was opened by this process. If not, and
 * `opener` is given, opens another; that fails with EBUSY while other threads run. */
long held_fd_get(enum held_fd which, held_fd_opener *opener, const char *path);

/* As descriptor_read, through the held descriptor if there can be one. */
long held_fd_read(enum held_fd which, const char *path, struct byte_array *text);

/* As held_fd_get, for a descriptor that must stay open while the program runs. If it succeeds, the
 * others stay too, since running threads rule out opening them. */
long held_fd_hold(enum held_fd which, held_fd_opener *opener, const char *path);

/* Returns whether any is still open. They close at the next held_fd_settle that runs alone. */
bool held_fd_let_go(void);

/* Before the program runs again. Numbers returned earlier are void afterwards. */
void held_fd_settle(void);

/* While alone. Opens the log's descriptor, in place of any earlier one. Unlike the others, it stays
 * for good, also in the child of a fork. */
bool held_fd_open_log(held_fd_opener *opener, const char *path);

/* Any thread. The log's descriptor, if it is still ours. */
long held_fd_log(void);

/* Any thread. Whether the program would have to raise its limit to put a file at that number. */
bool held_fd_log_is_beyond_limit(void);

/* Whether one of them is at this number now. */
bool held_fd_is_at(int number);

/* Any thread, at any time. Whether this is a number where one is held or was last held, and the
 * program has no file there. For any other number it makes no system call. */
bool held_fd_hides(int number);

/* In the child of a fork, at any time. They give access to the parent's memory. */
void held_fd_drop_all(void);

/* Before the program starts its first thread. Grows the kernel's table to reach the high numbers,
 * which waits for milliseconds once threads share it. */
void held_fd_prepare(void);
