/* Runs a test's steps where the scan layer expects to be called. A step may not use Check's
 * assertions, which allocate: it leaves its findings for the test to judge. */
#pragma once

#include "scan/stop/world.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <unistd.h>

struct step {
    void (*run)(void *argument);
    void *argument;
    const char *failure;
};

static inline void step_in_stop(void *argument)
{
    struct step *step = argument;
    step->failure = world_stop();
    if (step->failure)
        return;
    step->run(step->argument);
    world_resume();
}

static inline void while_running(void (*run)(void *argument), void *argument)
{
    ck_assert_pstr_eq(world_enter(run, argument), NULL);
}

static inline void while_stopped(void (*run)(void *argument), void *argument)
{
    struct step step = {run, argument, NULL};
    while_running(step_in_stop, &step);
    ck_assert_pstr_eq(step.failure, NULL);
}

static inline void *idle(void *unused)
{
    while (pause() < 0)
        continue;
    return unused;
}

static inline void start_idle_thread(void)
{
    pthread_t thread = 0;
    ck_assert_int_eq(pthread_create(&thread, NULL, idle, NULL), 0);
}
