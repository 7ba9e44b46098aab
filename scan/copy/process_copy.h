/* A copy-on-write copy of the stopped process, which goes on reading its memory as it was while the
 * program runs. There is at most one for each use. Inside world_enter, unless stated.
 *
 * The copy is a child that raises no signal when it ends, so only a wait with __WALL or __WCLONE
 * finds it. By the time that the program runs again it has left the process group, and holds none
 * of the program's descriptors, shared memory or mapped files other than modules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum copy_use { COPY_FOR_CYCLE, COPY_FOR_CHECK, COPY_USES };

/* Runs in the copy, where the world stays stopped and the heap can be read. Of the program's other
 * memory, any part may be missing. Returns whether it has filled in `shared`. */
typedef bool process_copy_work(void *shared);

/* World stopped, after roots_visit, and copy_obstacle has found none. False if there is no copy. */
bool process_copy_start(enum copy_use use, process_copy_work *work, size_t shared_bytes);

/* False also in the child of a fork. */
bool process_copy_is_running(enum copy_use use);

/* While it runs. At most this much memory has been duplicated by the program's writes. */
size_t process_copy_written_bytes(enum copy_use use);

/* What the work left, or NULL unless it has succeeded. Valid until process_copy_end. */
const void *process_copy_result(enum copy_use use);

/* Kills the copy if it still runs. */
void process_copy_end(enum copy_use use);

/* Any thread, at any time. Before an exec, after which a copy's end would raise SIGCHLD.
 * Kills them all, and waits until they are gone. */
void process_copy_dismiss(void);

/* The same before the program gives up a privilege, which the copy must not keep. */
void process_copy_before_confinement(void);

/* The same before an exit, after which no other is made. */
void process_copy_before_exit(void);
