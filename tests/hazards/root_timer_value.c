/* The only pointers are in the kernel, as the values of POSIX timers. */
#include "hazard.h"

static OPAQUE timer_t timer_with_victim(int id)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = SIGUSR1,
                             .sigev_value.sival_ptr = victim_new(BLOCK, id)};
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    return timer;
}

int main(void)
{
    sigset_t set;
    timer_t timers[FEW];
    if (access("/proc/self/timers", R_OK) != 0)
        fail(SKIPPED, "this kernel does not list timers");
    EXPECT(sigemptyset(&set) == 0 && sigaddset(&set, SIGUSR1) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < FEW; i++)
        timers[i] = timer_with_victim(i);
    leak_hard(BLOCK);
    for (int i = 0; i < FEW; i++) {
        siginfo_t info;
        EXPECT(timer_settime(timers[i], 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
        EXPECT(sigwaitinfo(&set, &info) == SIGUSR1);
        victim_check(info.si_value.sival_ptr, BLOCK, i);
    }
    return verdict();
}
