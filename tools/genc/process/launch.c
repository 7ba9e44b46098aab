#include "tools/genc/process/launch.h"

#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t original_mask;

static int report_exec_failure(const char *program)
{
    int error = errno;
    notice("cannot run %s: %s", program, strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

void launch_replace(char **command)
{
    execvp(command[0], command);
    exit(report_exec_failure(command[0]));
}

/* Job control acts on the whole process group, so its signals must act on this process too. */
static sigset_t watched_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigdelset(&set, SIGTTIN);
    sigdelset(&set, SIGTTOU);
    return set;
}

/* The pipe closes unwritten if the exec succeeds. */
static struct outcome start(char **command)
{
    sigset_t watched = watched_signals();
    struct sigaction inherited;
    sigprocmask(SIG_BLOCK, &watched, &original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);

    int failure[2];
    pid_t pid = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        fail("cannot start %s: %s", command[0], strerror(errno));
    if (pid == 0) {
        /* The one signal that cannot be passed on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &inherited, NULL);
        sigprocmask(SIG_SETMASK, &original_mask, NULL);
        execvp(command[0], command);
        int status = report_exec_failure(command[0]);
        _exit(write(failure[1], "", 1) == 1 ? status : STATUS_CANNOT_RUN);
    }
    close(failure[1]);
    char byte;
    struct outcome outcome = {.pid = pid, .has_started = read(failure[0], &byte, 1) == 0};
    close(failure[0]);
    return outcome;
}

/* A terminal signals the whole group, so the program has its own copy already; but a hang-up goes
 * to the session's leader alone. What the program sent to its group must not come back either. */
static void pass_on(const siginfo_t *signal, pid_t child)
{
    bool from_terminal = signal->si_code == SI_KERNEL && signal->si_signo != SIGALRM &&
                         !(signal->si_signo == SIGHUP && getsid(0) == getpid());
    if (from_terminal || signal->si_signo == SIGCHLD || signal->si_pid == child)
        return;
    if (signal->si_code == SI_QUEUE)
        sigqueue(child, signal->si_signo, signal->si_value);
    else
        kill(child, signal->si_signo);
}

/* Returns whether the program itself was among the dead. */
static bool reap(struct outcome *outcome)
{
    bool ended = false;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == outcome->pid) {
            outcome->status = status;
            ended = true;
        }
    }
    outcome->has_left_children = pid == 0;
    return ended;
}

static void linger(struct outcome *outcome, int64_t linger_ns)
{
    sigset_t watched = watched_signals();
    int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + linger_ns;
    while (outcome->has_left_children && linger_ns > 0) {
        struct timespec left = clock_from_ns(linger_ns);
        int signal = sigtimedwait(&watched, NULL, &left);
        if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
            linger_ns = 0;
        else
            linger_ns = deadline_ns - clock_now_ns(CLOCK_MONOTONIC);
        struct outcome others = {0};
        reap(&others);
        outcome->has_left_children = others.has_left_children;
    }
}

struct outcome launch_supervise(char **command, int64_t linger_ns)
{
    /* Orphans become children of this process, which is how it knows when the last has ended. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct outcome outcome = start(command);
    sigset_t watched = watched_signals();
    while (!reap(&outcome)) {
        siginfo_t signal;
        if (sigwaitinfo(&watched, &signal) > 0)
            pass_on(&signal, outcome.pid);
    }
    linger(&outcome, linger_ns);
    return outcome;
}

void launch_release(void)
{
    /* What is pending was meant for the program, and must not cost its report. */
    sigset_t watched = watched_signals();
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

void launch_imitate(int status)
{
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));
    /* A core dump of this process would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t none;
    sigemptyset(&none);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(status));
    exit(128 + WTERMSIG(status));
}
