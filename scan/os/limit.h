/* How close the process is to the limits of its cgroup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct memory_limit {
    size_t limit_bytes;
    size_t headroom_bytes; /* what can still be used; page cache that can be dropped counts */
};

/* Inside world_enter. The tightest limit among the cgroup and its ancestors; false if none. */
bool limit_read(struct memory_limit *out);

/* Inside world_enter. The CPU quota in whole CPUs, rounded up; SIZE_MAX if none. Read once. */
size_t limit_cpus(void);

/* The same, for the process whose `cgroup` and `mountinfo` files are in the folder `proc`. Where
 * the memory limits are, and how high, is remembered for two seconds. */
bool limit_read_from(const char *proc, struct memory_limit *out);
size_t limit_cpus_from(const char *proc);
