/* Finding and reading the files of the process's cgroup, version 1 or 2. Inside world_enter. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A level is the cgroup or an ancestor. It is named by the length of its folder's path, which is
 * a prefix of `folder`. */
struct cgroup {
    bool version_1;
    size_t mount_length;
    char folder[PATH_MAX];
};

/* `proc` is the folder with the process's `cgroup` and `mountinfo` files. Returns the cgroup's own
 * level, or 0 if no visible cgroup has this controller. */
size_t cgroup_find(struct cgroup *cgroup, const char *proc, const char *controller);

/* The level above, or 0. */
size_t cgroup_parent(const struct cgroup *cgroup, size_t level);

/* The file's text, valid until the next call; NULL if it cannot be read. */
const char *cgroup_read(const struct cgroup *cgroup, size_t level, const char *name);
