/* Where stopped threads wait. A signal belongs to no particular stop: a thread that takes one while
 * the park is open is parked, however late the signal is, and otherwise runs on. */
#pragma once

#include "scan/stop/context.h"

/* Lives in the parked thread's handler, until park_close. */
struct parked {
    struct parked *earlier;
    struct stopped_thread thread;
    bool released;
};

/* In the handler. Returns once the park is closed. */
void park_here(pid_t tid, const ucontext_t *context);

/* Any thread. */
bool park_is_open(void);

/* The rest is for the one thread inside world_enter. False if the handler cannot work. */
bool park_open(pid_t pid);

/* The list of parked threads. Its last element is not a thread. */
const struct parked *park_newest(void);

/* Waits until `count` threads have parked since park_open. May return early. */
void park_wait(size_t count, uint64_t timeout_ns);

/* Releases every parked thread. */
void park_close(void);

/* Drops the threads of a parent process that forked while its park was open. */
void park_forget(void);
