/* The only pointers are the values of signals that a child has queued, which cannot be read. Once
 * they are taken, leaks are reclaimed again. */
#include "hazard.h"

static OPAQUE void send_by_child(void)
{
    slot local[FEW];
    for (int i = 0; i < FEW; i++)
        local[i] = victim_new(BLOCK, i);
    pid_t child = fork();
    for (int i = 0; i < FEW; i++) {
        EXPECT(child || sigqueue(getppid(), SIGRTMIN, (union sigval){.sival_ptr = local[i]}) == 0);
        local[i] = NULL;
    }
    if (!child)
        _exit(0);
    EXPECT(waitpid(child, NULL, 0) == child);
}

int main(void)
{
    sigset_t set;
    EXPECT(sigemptyset(&set) == 0 && sigaddset(&set, SIGRTMIN) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    warm_up(BLOCK);
    send_by_child();
    scrub();
    leak(BLOCK, 96 * MB);
    for (int i = 0; i < FEW; i++) {
        siginfo_t info;
        EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN);
        victim_check(info.si_value.sival_ptr, BLOCK, i);
    }
    leak_hard(BLOCK);
    return verdict_within(350);
}
