/* How close the process is to the memory limit of its cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct memory_limit {
    size_t limit_bytes;
    size_t headroom_bytes; /* what can still be used; page cache that can be dropped counts */
};

/* Inside world_enter. The tightest limit among the cgroup and its ancestors; false if none. */
bool limit_read(struct memory_limit *out);

/* The same, for the process whose `cgroup` and `mountinfo` files are in the folder `proc`. Where
 * the limits are, and how high, is remembered for a second. */
bool limit_read_from(const char *proc, struct memory_limit *out);
