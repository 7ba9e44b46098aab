/* The program forbids all its threads to return from a signal handler, while they collect and are
 * asked for counters. Neither a stop nor a request may then kill it. Each round is a new process.
 */
/* env: GENC_COLLECT_EVERY=256K */
/* skip-modes: glibc verify untracked minor sliced */
#include "format/request.h"
#include "surroundings.h"

enum { ROUNDS = 20, THREADS = 3, REQUESTS = 20 };

static void ask(void)
{
    siginfo_t request = {.si_signo = REQUEST_SIGNAL, .si_code = SI_QUEUE};
    request.si_errno = REQUEST_COUNTERS;
    EXPECT(syscall(SYS_rt_sigqueueinfo, getpid(), REQUEST_SIGNAL, &request) == 0);
}

static void *leak_until_told(void *unused)
{
    give(&parked, 1);
    while (leaking()) {
        leak(BLOCK, MB / 4);
        usleep(100);
    }
    return unused;
}

static long forbid_returning(unsigned flags)
{
    const struct sock_fprog *filter =
        filter_of((int[]){SYS_rt_sigreturn, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
}

static void run_threads(bool forbids_meanwhile)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(leak_until_told, NULL);
    take(&parked, THREADS);
    ask();
    EXPECT(!forbids_meanwhile || forbid_returning(SECCOMP_FILTER_FLAG_TSYNC) == 0);
    for (int i = 0; i < REQUESTS; i++) {
        ask();
        usleep(100);
    }
    STORE(leak_over, 1);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

/* Resetting the mask unblocks the request's signal, and a first thread brings glibc's handler. */
static void forbid_while_alone(void)
{
    sigset_t none;
    sigemptyset(&none);
    EXPECT(forbid_returning(0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0);
    ask();
    run_threads(false);
}

int main(void)
{
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    filter_install((int[]){-1}, SECCOMP_RET_ALLOW, SECCOMP_RET_ALLOW); /* or skips */
    for (int round = 0; round < ROUNDS; round++) {
        pid_t child = fork();
        if (child == 0) {
            round ? run_threads(true) : forbid_while_alone();
            _exit(0);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child);
        if (status)
            fail(BEHAVIOUR, "round %d ended with status %#x", round, status);
    }
    /* A filter that the kernel refuses leaves stops working. */
    EXPECT(forbid_returning(SECCOMP_FILTER_FLAG_TSYNC | 1U << 30) == -1);
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    leak(MB, LEAK_BYTES);
    give(&released, 1);
    join(thread);
    return verdict();
}
