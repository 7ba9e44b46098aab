/* The action for WORLD_SIGNAL, which genc shares with glibc. Any thread may call these. */
#pragma once

#include "scan/os/signals.h"

#include <sys/types.h>
#include <ucontext.h>

/* The kernel is to run `handler` on the thread's alternate stack, with every signal blocked. */
void stop_signal_set_handler(signal_handler *handler);

/* Installs it in front of whatever has replaced it. False if it cannot run. */
bool stop_signal_install(void);

/* In the handler, for a signal that is not genc's: does what would have happened without genc. */
void stop_signal_pass_on(siginfo_t *info, ucontext_t *context);

/* Asks a thread to stop. 0, or a negative errno. */
long stop_signal_send(pid_t pid, pid_t tid);

/* The `tid` of a signal that was sent so; for any other, 0. */
pid_t stop_signal_receiver(const siginfo_t *info);

/* Makes the process ignore the signal, or handle it again. */
void stop_signal_set_ignored(bool ignored);
bool stop_signal_is_ignored(void);

/* Before the program sets an alternate signal stack, which may be too small for any handler. */
void stop_signal_note_alternate_stack(size_t bytes);
