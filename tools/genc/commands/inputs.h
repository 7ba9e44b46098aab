/* The snapshots that a command's operands stand for. A bad one is a failure if it is alone, and
 * otherwise counts as a process that was not checked. */
#pragma once

#include "tools/genc/profile/profile.h"

#include <sys/types.h>

/* Which snapshots to keep, of those that one run of a program wrote. */
enum inputs_choice { INPUTS_LATEST, INPUTS_EARLIEST };

pid_t inputs_require_pid(const char *operand);

/* `operand` is a file, a folder of snapshots, "-" for standard input, or the pid of a live process,
 * which has `timeout_ns` to answer. */
void inputs_add(snapshots *all, const char *operand, int64_t timeout_ns);
void inputs_add_process(snapshots *all, pid_t pid, int64_t timeout_ns);
/* Leaves out runs that began before `since_ns`. The folder may be empty. For `ended_program`, see
 * starts_add_unchecked(). */
void inputs_add_folder(snapshots *all, const char *path, uint64_t since_ns, pid_t ended_program);

/* Adds one snapshot of each run to the profile, since amounts are totals from the run's start. */
void inputs_merge(snapshots *all, enum inputs_choice choice, struct profile *profile);
/* The latest of each run. Frees the snapshots. */
struct profile *inputs_to_profile(snapshots *all);
struct profile *inputs_load(char *const *operands, size_t count, int64_t timeout_ns);
void inputs_free(snapshots *all);
