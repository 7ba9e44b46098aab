/* Finds the processes that the logs in a folder of snapshots tell of, but that left no snapshot. */
#pragma once

#include "format/starts.h"
#include "tools/genc/profile/snapshot.h"

struct start {
    struct start_record record;
    char *executable, *command;
    bool is_checked;
};

typedef ARRAY(struct start) starts;

/* Adds a log's records from `since_ns` on. Returns what is wrong with it, or NULL. */
const char *starts_read(starts *all, const char *path, uint64_t since_ns);

/* Adds a stand-in to `found` for each run without a snapshot there, and each program that genc did
 * not get into. Frees the records. Once `ended_program` has ended, which may be 0, only a snapshot
 * of a run's end will do; that program's own runs are left to the caller. */
void starts_add_unchecked(starts *all, snapshots *found, pid_t ended_program);
