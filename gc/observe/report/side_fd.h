/* A copy of a descriptor, at a high number where the program seldom looks. The program may still
 * close it, and open something else there. All zero is none. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct side_fd {
    int number;
    dev_t device;
    ino_t inode;
};

/* Does nothing if the program has too few numbers to spare. */
void side_fd_copy(struct side_fd *side, int descriptor);
void side_fd_close(struct side_fd *side);

/* Its number if it is still the same file, or -1. */
int side_fd_get(const struct side_fd *side);

/* Likewise its path in /proc, which also serves a thread with a table of its own. Returns the
 * length, or 0. */
size_t side_fd_path(const struct side_fd *side, char *path, size_t capacity);
