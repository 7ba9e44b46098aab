/* What stops need from the calls that install a signal handler. */
#pragma once

#include <signal.h>

/* The action to install: `action`, or a copy if its mask would block the stop signal. */
const struct sigaction *threads_before_action(const struct sigaction *action,
                                              struct sigaction *copy);

/* After success. A handler that returns just as a stop arrives must already be watched. */
void threads_after_action(int number);
