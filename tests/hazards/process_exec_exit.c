/* A process execs or exits while another of its threads is collecting. No stop signal may reach
 * the new program, and a failed exec must not end collection. */
/* env: GENC_COLLECT_EVERY=64K */
/* skip-modes: verify untracked minor sliced */
#include "hazard.h"

#include <sys/syscall.h>

enum { ROUNDS = 60, STATUS = 42 };

static void *leak_for_ever(void *unused)
{
    leak(BLOCK, MB);
    give(&parked, 1);
    leak(BLOCK, SIZE_MAX);
    return unused;
}

static void leave(int round)
{
    char *arguments[] = {"sh", "-c", "exit $STATUS", NULL};
    char *environment[] = {"STATUS=42", NULL};
    EXPECT(unsetenv("LD_PRELOAD") == 0 && putenv(environment[0]) == 0);
    start(leak_for_ever, NULL);
    take(&parked, 1);
    EXPECT(execl("/nonexistent", "none", (char *)NULL) == -1 && errno == ENOENT);
    EXPECT(usleep((unsigned)round * 20) == 0);
    if (round % 6 == 0)
        execv("/bin/sh", arguments);
    else if (round % 6 == 1)
        execlp("sh", "sh", "-c", arguments[2], (char *)NULL);
    else if (round % 6 == 2)
        execle("/bin/sh", "sh", "-c", arguments[2], (char *)NULL, environment);
    else if (round % 6 == 3)
        syscall(SYS_execve, "/bin/sh", arguments, environment);
    else if (round % 6 == 4)
        _exit(WEXITSTATUS(system(arguments[2]))); /* NOLINT(cert-env33-c) */
    else
        exit(STATUS);
    fail(BEHAVIOUR, "exec failed in round %d", round);
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0)
            leave(round);
        EXPECT(waitpid(child, &status, 0) == child);
        if (!WIFEXITED(status) || WEXITSTATUS(status) != STATUS)
            fail(BEHAVIOUR, "round %d ended with status %#x", round, (unsigned)status);
    }
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    EXPECT(execlp("no-such-program", "none", (char *)NULL) == -1);
    leak(MB, LEAK_BYTES);
    give(&released, 1);
    join(thread);
    return verdict();
}
