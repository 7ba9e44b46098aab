/* Blocks travel as the values of signals, and are leaked once received. */
#include "hazard.h"

enum { SIZE = 64 * 1024 };

int main(void)
{
    sigset_t set;
    EXPECT(sigemptyset(&set) == 0 && sigaddset(&set, SIGRTMIN) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    for (size_t i = 0; i < LEAK_BYTES / SIZE; i++) {
        siginfo_t info;
        EXPECT(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = block_new(SIZE, i)}) == 0);
        EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN);
        check(info.si_value.sival_ptr, SIZE, i);
    }
    return verdict();
}
