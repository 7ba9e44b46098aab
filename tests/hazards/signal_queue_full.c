/* The program has used up its queue of signals, so no thread can be stopped. Victims must survive
 * and its signals stay as they are; collection must start again once there is room. */
/* skip-modes: verify untracked */
#include "hazard.h"

int main(void)
{
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGRTMIN);
    EXPECT(sigprocmask(SIG_BLOCK, &own, NULL) == 0);
    warm_up(BLOCK);
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);

    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_SIGPENDING, &limit) == 0);
    EXPECT(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 42}) == 0);
    EXPECT(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){1, limit.rlim_max}) == 0);
    scrub();
    leak(BLOCK, 64 * MB);
    siginfo_t info;
    EXPECT(sigwaitinfo(&own, &info) == SIGRTMIN && info.si_value.sival_int == 42);
    EXPECT(setrlimit(RLIMIT_SIGPENDING, &limit) == 0);

    leak_hard(BLOCK);
    give(&released, 1);
    join(thread);
    return verdict_within(300);
}
