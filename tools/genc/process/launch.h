/* Runs the user's program so that it, and whoever started genc, can hardly tell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct outcome {
    pid_t pid;
    int status; /* as from waitpid() */
    bool has_started;
    bool has_left_children; /* that were still running when the wait ended */
};

/* Turns this process into the program. */
__attribute__((noreturn)) void launch_replace(char **command);

/* Runs the program as a child and passes signals on to it. Once it has ended, waits up to
 * `linger_ns` for descendants that outlive it. Signals stay blocked until launch_release(). */
struct outcome launch_supervise(char **command, int64_t linger_ns);
void launch_release(void);

/* Ends this process as the program ended, with the same status or by the same signal. */
__attribute__((noreturn)) void launch_imitate(int status);
