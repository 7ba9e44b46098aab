/* The steps of mutator.c with which a daemon confines itself. They take no amounts. */
#pragma once

#include "tests/hazards/filter.h"
#include "tests/hazards/hazard.h"

#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>

static void forbid(int call, uint32_t action)
{
    const struct sock_fprog *filter = filter_of((const int[]){call, -1}, action, SECCOMP_RET_ALLOW);
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0);
}

static bool pivot(void)
{
    return fchdir(STDIN_FILENO) == 0 && unshare(CLONE_NEWNS) == 0 &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount(".", "/tmp", NULL, MS_BIND, NULL) == 0 && chdir("/tmp") == 0 &&
           syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
}

static void close_by_closefrom(void)
{
    closefrom(STDERR_FILENO + 1);
}

static void close_by_range(void)
{
    EXPECT(close_range(STDERR_FILENO + 1, ~0U, -1) == -1 && errno == EINVAL);
    EXPECT(close_range(STDERR_FILENO + 1, ~0U, 0) == 0);
}

static void close_by_syscall(void)
{
    EXPECT(syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0);
}

/* Whether it closes the program's lowest and highest descriptors. */
static bool sweeps(void (*close_all)(void))
{
    int low = dup(STDERR_FILENO);
    int high = dup2(STDERR_FILENO, (int)sysconf(_SC_OPEN_MAX) - 1);
    close_all();
    return low >= 0 && high >= 0 && close(low) == -1 && close(high) == -1;
}

static bool fill_table(void)
{
    while (dup(STDERR_FILENO) >= 0) {
    }
    return errno == EMFILE;
}

/* Puts the standard output at every other number. */
static bool cover_table(int limit)
{
    for (int number = STDERR_FILENO + 1; number < limit; number++)
        EXPECT(dup2(STDOUT_FILENO, number) == number);
    return true;
}

/* Takes the step that `rest` starts with, if it is one. A new root is the folder on the standard
 * input. The remaining steps go on in a `worker`, or after an `exec`. */
static bool confine(char **rest)
{
    const char *name = *rest;
    enum { USER = 65534, LIMIT = 512 };
    int status = 0;
    errno = EDOM;
#define WAY(way, ...)                                                                              \
    if (strcmp(name, way) == 0) {                                                                  \
        EXPECT(__VA_ARGS__);                                                                       \
        return true;                                                                               \
    }
    WAY("setuid", setuid(USER) == 0 && errno == EDOM)
    WAY("seteuid", seteuid(USER) == 0)
    WAY("setreuid", setreuid(USER, USER) == 0)
    WAY("setresuid", setresuid(USER, USER, USER) == 0)
    WAY("setfsuid", setfsuid(USER) == 0)
    WAY("syscall-setresuid", syscall(SYS_setresuid, USER, USER, USER) == 0)
    WAY("chroot", fchdir(STDIN_FILENO) == 0 && chroot(".") == 0)
    WAY("pivot-root", pivot())
    WAY("forbid-open", (forbid(SYS_openat, SECCOMP_RET_KILL_PROCESS), true))
    WAY("forbid-clone", (forbid(SYS_clone, SECCOMP_RET_KILL_PROCESS), true))
    WAY("forbid-ptrace", (forbid(SYS_ptrace, SECCOMP_RET_KILL_PROCESS), true))
    WAY("closefrom", sweeps(close_by_closefrom))
    WAY("close-range", sweeps(close_by_range))
    WAY("syscall-close-range", sweeps(close_by_syscall))
    WAY("remove-log", unlink(getenv("GENC_LOG")) == 0)
    WAY("fill", fill_table())
    WAY("cover", cover_table(LIMIT))
    WAY("thread", (start(holder, NULL), take(&parked, 1), true))
    WAY("exec", (*rest = program_invocation_name, execv(*rest, rest) == 0))
#undef WAY
    if (strcmp(name, "worker") != 0)
        return false;
    pid_t worker = fork();
    if (worker)
        exit(waitpid(worker, &status, 0) != worker || status != 0);
    return true;
}
