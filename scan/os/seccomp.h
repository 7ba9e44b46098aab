/* Which system calls are safe under seccomp, where a filter may kill the process for one.
 *
 * A filter that the program installs through libc is copied, and from then on sys_call runs it
 * first and fails with EPERM instead of making a call that it would not allow. Any other filter,
 * such as one inherited from Docker or systemd, cannot be read. Under such a filter genc makes
 * only the calls that every service manager allows, so optional calls ask here first. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Whether this thread may make an optional call, such as userfaultfd, mincore or process_vm_readv,
 * with this first argument. Costs one cheap system call. Under an unreadable filter the answer is
 * no, except for cloning a thread in a process that already has several. */
bool seccomp_allows(long number, long first_argument);

/* Whether every filter that was copied, whichever thread it binds, lets this call succeed. */
bool seccomp_grants(long number, const long arguments[6]);

/* The same of a filter that is yet to be installed, for a call without arguments. */
bool seccomp_program_grants(const struct sock_fprog *program, long number);

/* Brackets the program's request for a filter; a NULL `program` stands for strict mode.
 * Any thread. */
struct seccomp_filter *seccomp_installing(const struct sock_fprog *program, bool all_threads);
void seccomp_refused(struct seccomp_filter *filter);
