/* A kernel timer that sends the process a signal once. Safe in a signal handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct alarm {
    int signal;
    int timer;
    uint64_t owner; /* the process that has the timer, since a fork passes none on */
};

bool alarm_set(struct alarm *alarm, uint64_t delay_ns);

static inline bool alarm_has_sent(const struct alarm *alarm, const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == alarm;
}
