/* Stopping the program's threads, unseen. One thread at a time drives this interface: the caller
 * holds the collector's lock. A reason is a static phrase for the log, such as
 * "a thread did not stop"; NULL means success. */
#pragma once

#include "base/range.h"

#include <sys/types.h>
#include <ucontext.h>

struct stopped_thread {
    pid_t tid;
    uintptr_t thread_pointer;  /* the TLS base */
    const ucontext_t *context; /* where the program was; for the caller, its world_enter call */
    struct range registers[2]; /* the saved general and vector registers; a range may be empty */
    struct range own_frames;   /* genc's handler on the program's stack: not a root; may be empty */
};

/* Runs `work` on a large stack in genc's own memory, with the program's signals blocked and the
 * caller's registers saved. Leaves errno as it was and no heap address in a scratch register.
 * Needs under 1 KiB of the caller's stack. Does not nest. */
const char *world_enter(void (*work)(void *argument), void *argument);

/* Inside world_enter. Stops every other thread. After a failure, all threads are running. */
const char *world_stop(void);
void world_resume(void);
bool world_is_stopped(void);

/* World stopped. Every thread of the program, the caller first. */
const struct stopped_thread *world_threads(size_t *count);
