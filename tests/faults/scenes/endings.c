/* Each way in which a process ends with genc's help. It must end all the same. */
#include "format/request.h"
#include "tests/faults/scenes/scene.h"
#include "tests/hazards/filter.h"

#include <sys/prctl.h>

static slot global[FEW];

static void terminate(void)
{
    churn(global, 2 * FEW);
    kill(getpid(), SIGTERM);
}

static void crash(void)
{
    __builtin_trap();
}

/* Nobody has asked to handle this signal. */
static void take_stop_signal(void)
{
    kill(getpid(), REQUEST_SIGNAL);
}

static void run_other_program(void)
{
    execl("/bin/true", "true", (char *)NULL);
    fail(BEHAVIOUR, "exec failed");
}

static void *wait_for_ever(void *unused)
{
    park();
    return unused;
}

static void lock_down_all_threads(void)
{
    start_or_end(wait_for_ever, NULL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
            filter_of((int[]){SYS_rt_sigreturn, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
}

/* Or, if genc cannot raise the signal, with the status that a shell would give. */
static bool ended_by(int status, int number)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == number : WEXITSTATUS(status) == 128 + number;
}

int main(void)
{
    churn(global, FEW);
    EXPECT(ended_by(status_of(terminate), SIGTERM));
    EXPECT(ended_by(status_of(crash), SIGILL));
    EXPECT(ended_by(status_of(take_stop_signal), REQUEST_SIGNAL));
    EXPECT(status_of(run_other_program) == 0);
    EXPECT(status_of(lock_down_all_threads) == 0);
    return verdict_within(0);
}
