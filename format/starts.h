/* The log of process starts, which lies beside the snapshots. With it the command finds the
 * processes that left none. Its rules are in docs/snapshot-format.md. */
#pragma once

#include <stdint.h>

#define STARTS_FILE_PREFIX "genc-starts-" /* and the user's number */

/* Where the processes of a user who cannot write in the snapshots' folder put their files. */
#define STARTS_USER_FOLDER_PREFIX "genc-user-"

enum start_kind {
    START_PROGRAM = 0x67656e10, /* a run began with the library's constructor */
    START_FORK,                 /* a run began with a fork */
    START_EXEC,                 /* the process is about to run another program */
    START_EXEC_FAILED,
};

enum { START_TEXT_MAX = 1024 };

/* Followed by the executable's path and the command line, each with its NUL. */
struct start_record {
    uint32_t kind;
    uint32_t text_bytes;
    uint32_t pid; /* 0 if unknown */
    uint32_t parent_pid;
    uint64_t time_ns;      /* since 1970; for a run, its start_ns */
    uint64_t ended_run_ns; /* the start_ns of the run that an exec ends, or 0 */
};
