/* Short-lived threads and processes that glibc does not know. They run on a stack of the caller's
 * choosing with the caller's TLS and signal mask, so `work` uses no thread-local, errno or lock of
 * libc's. Starting one is optional to genc, so under an unreadable filter ask seccomp_allows. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/* As pthread_create's, less TLS. Under Valgrind, any other kind of thread is refused. */
#define RAW_CLONE_THREAD                                                                           \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

/* A process in this memory, for which the caller waits. Its end raises no SIGCHLD. */
#define RAW_CLONE_PROCESS (CLONE_VM | CLONE_VFORK)

/* Stays in place until it has been joined. */
struct raw_clone {
    pid_t id;
    pid_t running; /* the kernel zeroes it when a thread ends */
    int flags;
};

bool raw_clone_start(struct raw_clone *child, int flags, void *stack_end, int (*work)(void *),
                     void *argument);

/* For a thread: whether it has ended, and the kernel no longer counts it. */
bool raw_clone_is_gone(const struct raw_clone *child);

/* Waits until the child is gone. Returns a process's exit status, or -1 if it has none. */
int raw_clone_join(struct raw_clone *child);
