/* Asks a live process for a snapshot, or to act, by the steps in docs/snapshot-format.md. */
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

struct question {
    enum request_kind kind;
    int64_t timeout_ns;
    const char *setting; /* for REQUEST_SET */
};

extern const char request_ended[];

bool request_has_ended(struct target target);

/* Returns why there is no answer, which may be `request_ended`, or NULL. */
const char *request_ask(struct target target, const struct question *question,
                        struct snapshot *answer);
