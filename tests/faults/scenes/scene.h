/* Shared by the scenes: short hazards that between them reach genc's system calls. When those fail,
 * malloc may return NULL and memory may be kept; a live block must stay intact, and the program
 * must otherwise behave and end. */
#pragma once

#include "tests/faults/cue.h"
#include "tests/hazards/hazard.h"

#include <genc.h>

/* Replaces the block in `place`, leaking the old one. */
static inline void replace(slot *place)
{
    if (*place)
        check(*place, BLOCK, (uintptr_t)place);
    *place = malloc(BLOCK);
    if (*place)
        fill(*place, BLOCK, (uintptr_t)place);
}

static inline void churn(slot *places, int steps)
{
    for (int i = 0; i < steps; i++)
        replace(&places[i % FEW]);
}

/* Ends the scene if there is no memory for a thread. */
static inline pthread_t start_or_end(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        _exit(verdict_within(0));
    return thread;
}

/* Runs `body` in a child process, and returns how that ended. */
static inline int status_of(void (*body)(void))
{
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0) {
        body();
        _exit(LOAD(victims_damaged) ? CORRUPT : 0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child);
    return status;
}
