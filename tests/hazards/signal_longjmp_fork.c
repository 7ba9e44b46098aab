/* A handler jumps out of fork, which locks the whole heap, as one of its system calls returns.
 * Other threads must still be able to allocate. */
/* skip-modes: glibc verify untracked */
#include "hazard.h"

#include <setjmp.h>
#include <ucontext.h>

enum { JUMPS = 50, PERIOD_NS = 100000, PATIENCE_S = 100 };

static sigjmp_buf out;
static volatile bool is_forking;

/* Elsewhere, glibc may hold a lock of its own. */
static void jump_at_system_call(int number, siginfo_t *info, void *context)
{
    const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    (void)info;
    if (is_forking && (saved[REG_RCX] == saved[REG_RIP] || saved[REG_RCX] == saved[REG_RIP] + 2)) {
        is_forking = false;
        siglongjmp(out, number);
    }
}

static OPAQUE void fork_until_jump(timer_t timer)
{
    if (sigsetjmp(out, 1))
        return;
    for (;;) {
        EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PERIOD_NS}, NULL) ==
               0);
        is_forking = true;
        if (fork() == 0)
            _exit(0);
        is_forking = false;
    }
}

int main(void)
{
    alarm(PATIENCE_S); /* ends a hang */
    struct sigaction action = {.sa_sigaction = jump_at_system_call, .sa_flags = SA_SIGINFO};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    warm_up(BLOCK);
    pthread_t holding = start(holder, NULL);
    take(&parked, 1);

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int round = 0; round < JUMPS; round++)
        fork_until_jump(timer);

    join(start(leaker, NULL));
    give(&released, 1);
    join(holding);
    return verdict();
}
