/* A process's files in /proc. */
#pragma once

#include "tools/genc/support/bytes.h"

#include <stdint.h>
#include <sys/types.h>

struct process_status {
    bool is_running; /* some thread of it is */
    bool is_forked;  /* and has not run another program since */
    bool is_copy;    /* genc's own, of its parent */
    pid_t parent;
    int64_t start_ticks;
};

/* All zero if there is no such process. */
struct process_status procfs_status(pid_t pid);

/* A descriptor of the process's folder, or -1. */
int procfs_open(pid_t pid);

/* A file's text for the caller to free, or NULL with errno set. */
__attribute__((format(printf, 2, 3))) char *procfs_read(int folder, const char *path_format, ...);
