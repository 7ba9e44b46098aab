/* What the genc command asks of a live process: see format/request.h. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* In the handler of the stop signal. False if the signal is no request. `after_set` runs when an
 * option has changed. */
bool requests_serve(const siginfo_t *info, void (*after_set)(void));
