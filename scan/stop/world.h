/* Stopping the program's threads, unseen. A reason is a static phrase for the log, such as
 * "a thread did not stop"; NULL means success. */
#pragma once

#include "base/range.h"
#include "scan/os/signals.h"
#include "scan/stop/context.h"

#include <signal.h>
#include <sys/types.h>
#include <ucontext.h>

/* The signals that can be made to wait. Stops must go on, and a blocked fault would kill. */
#define WORLD_DEFERRABLE                                                                           \
    (~(SIGNALS_ONE(WORLD_SIGNAL) | SIGNALS_ONE(SIGSEGV) | SIGNALS_ONE(SIGBUS) |                    \
       SIGNALS_ONE(SIGSYS)))

/* Blocks them, and returns the mask to restore. */
signal_mask world_defer_signals(void);

/* Called from the library's constructor and in the child of a fork. It names the process that
 * owns this memory: a vfork child shares the heap, but world_enter refuses it. */
void world_init(void);

/* Runs `work` on a large stack in genc's own memory, with the program's signals blocked and the
 * caller's registers saved. Leaves errno as it was and no heap address in a scratch register.
 * Needs under 1 KiB of the caller's stack. Does not nest; other threads wait their turn. No
 * handler of the program can jump out of `work`, so a lock taken inside it is always released. */
const char *world_enter(void (*work)(void *argument), void *argument);

/* Any thread. Whether the caller is such a `work`. */
bool world_is_entered_here(void);

/* The stack that `work` runs on; empty before world_init. */
struct range world_stack(void);

/* Inside world_enter. Stops every other thread. After a failure, all threads are running. */
const char *world_stop(void);
void world_resume(void);
bool world_is_stopped(void);

/* In a copy of the stopped process, where no thread of the program exists. */
void world_stay_stopped(void);

/* Runs `work` while no other thread does, stopping them if need be. Outside world_enter it can stop
 * none. False if not run. */
bool world_run_alone(void (*work)(void *argument), void *argument);

/* Inside world_enter. `undo` runs once, before the threads resume or world_enter returns. */
void world_add_cleanup(void (*undo)(void));

/* World stopped. Every thread of the program, the caller first. */
const struct stopped_thread *world_threads(size_t *count);

/* Any thread. Between these two, no stop signal is sent to it or left pending: one that survived
 * an exec would kill the new program. */
void world_exec_begin(void);
void world_exec_end(void);

/* After the program has set WORLD_SIGNAL's action by a raw call. Puts genc's in front again. */
void world_note_signal_action(void);

/* Before all threads lose the right to return from a handler: makes the process ignore the signal,
 * and waits for those that are handling it. Returns whether it ignored it already. */
bool world_ignore_signal(void);
void world_handle_signal(void);

/* Before a clone whose child is no thread, yet runs in this memory beside its parent. It cannot be
 * stopped, so stops fail until the returned word is zeroed; if that is NULL, for good. */
pid_t *world_expect_sharer(void);
