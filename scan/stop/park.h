/* The stop signal and its handler, in which a thread announces itself and waits.
 * A signal belongs to no particular stop: a thread that takes one while the park is open is
 * parked, however late the signal is, and otherwise runs on. */
#pragma once

#include "scan/stop/world.h"

/* Lives in the parked thread's handler, until park_close. */
struct arrival {
    struct arrival *earlier;
    struct stopped_thread thread;
    bool released;
};

/* Any thread. While deaf, the process ignores the signal. */
void park_set_deaf(bool deaf);
bool park_is_deaf(void);

/* The rest is for the one thread inside world_enter. False if the handler cannot work. */
bool park_open(pid_t pid);

/* 0, or a negative errno. */
long park_signal(pid_t pid, pid_t tid);

/* The list of arrivals. Its last element is not a thread. */
const struct arrival *park_newest(void);

/* Waits until `count` threads have arrived since park_open. May return early. */
void park_wait(size_t count, uint64_t timeout_ns);

/* Releases every parked thread. */
void park_close(void);

/* Any thread. */
bool park_is_open(void);

/* Drops the arrivals of a parent process that forked while its park was open. */
void park_forget(void);
