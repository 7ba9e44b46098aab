/* Asks a live process for a snapshot, by the steps in docs/snapshot-format.md. */
#pragma once

#include "format/request.h"
#include "tools/genc/profile/snapshot.h"

#include <sys/types.h>

struct target {
    pid_t pid;
    int folder; /* its entry in /proc, which a later process with the same pid does not inherit */
};

/* Fails unless the process runs genc and this user may look into it. The pid of a genc leaks
 * stands for the program that it runs. */
struct target request_open(pid_t pid);

/* Returns false if the process has ended, and fails on any other trouble. */
bool request_ask(struct target target, enum request_kind kind, int64_t timeout_ns,
                 struct snapshot *answer);
