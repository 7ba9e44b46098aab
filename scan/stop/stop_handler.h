/* What a thread does when WORLD_SIGNAL comes: it stops, answers a request, or passes the signal on.
 * After either of the first two, the call that was interrupted goes on. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* At start-up. Until then no thread can be stopped. It installs nothing yet. */
void stop_handler_init(void);

/* Returns true if it dealt with the signal. Runs in the handler, and may call world_enter. */
typedef bool stop_handler_hook(const siginfo_t *info, ucontext_t *context);

/* Installs the handler, and offers `hook` each signal that is not a stop. */
void stop_handler_on_request(stop_handler_hook *hook);
