/* The only pointers are the values of signals that wait in the kernel's queue. */
#include "hazard.h"

static OPAQUE void post(int i)
{
    EXPECT(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = victim_new(BLOCK, i)}) == 0);
}

int main(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < FEW; i++)
        post(i);
    leak_hard(BLOCK);
    for (int i = 0; i < FEW; i++) {
        siginfo_t info;
        EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN);
        victim_check(info.si_value.sival_ptr, BLOCK, i);
    }
    return verdict();
}
