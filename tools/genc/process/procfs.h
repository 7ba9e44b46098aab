/* A process's files in /proc. */
#pragma once

#include "tools/genc/support/bytes.h"

#include <sys/types.h>

/* A descriptor of the process's folder, or -1. */
int procfs_open(pid_t pid);

/* A file's text for the caller to free, or NULL with errno set. */
__attribute__((format(printf, 2, 3))) char *procfs_read(int folder, const char *path_format, ...);
