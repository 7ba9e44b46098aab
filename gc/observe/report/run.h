/* This run of this process. A fork or an exec starts another. With GENC_SNAPSHOT_DIR each start is
 * logged, so that one without a snapshot shows. */
#pragma once

#include "format/snapshot.h"
#include "format/starts.h"

#include <stdbool.h>
#include <sys/types.h>

struct run {
    uint64_t start_ns; /* since 1970 */
    uint32_t pid, parent_pid;
    bool is_forked;
    const char *command;
};

/* From the constructor, with main's arguments; or in the child of a fork, with NULL. */
void run_begin(char *const *arguments);
const struct run *run_current(void);

/* Absolute, unless /proc is missing. For a script, it is the interpreter. */
const char *run_executable(void);

/* False in the child of a vfork or a raw fork, which has no run of its own. */
bool run_is_own(void);

/* At any time. Logs that this process is about to run that program, or has failed to. */
void run_log_exec(enum start_kind kind, const char *path, char *const *arguments);

/* Logs that a child, whose pid may be 0, was started after `time_ns` to run that program. */
void run_log_spawn(pid_t child, uint64_t time_ns, const char *path, char *const *arguments);
