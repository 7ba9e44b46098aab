/* Making one call on a thread of its own while the test stops the world. */
#pragma once

#include "base/sys.h"
#include "tests/unit/unit.h"

#include <pthread.h>

struct caller {
    const char *name;
    long (*call)(void);
    long expected; /* a negative errno stands for -1 with that errno */
    long result;
    uint64_t elapsed_ns;
    pthread_t thread;
    pid_t tid;
    bool done;
};

/* Returns once the thread is asleep in its call, or has finished. */
void caller_start(struct caller *caller);
void caller_await_sleep(const struct caller *caller);

/* Joins the thread and checks the result. */
void caller_check(struct caller *caller);

/* `during` may be NULL. It runs while the world is stopped. */
void stop_once(void (*during)(void *), void *argument);

void stop_until_done(const struct caller *caller);

/* Starts a thread that stops the world every few microseconds, unless `stops_held` is locked. */
void stop_constantly(void);
extern pthread_mutex_t stops_held;
