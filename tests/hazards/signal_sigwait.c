/* Every thread blocks every signal and one sigwaits for all of them. It must see only the
 * program's own signal. */
#include "hazard.h"

static sigset_t all;

static void *waiter(void *unused)
{
    slot local[FEW];
    int received;
    victims_make(local, FEW);
    scrub();
    EXPECT(sigwait(&all, &received) == 0);
    if (received != SIGUSR1)
        fail(BEHAVIOUR, "sigwait returned signal %d", received);
    victims_check(local, FEW);
    return unused;
}

int main(void)
{
    sigfillset(&all);
    EXPECT(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    warm_up(BLOCK);
    pthread_t thread = start(waiter, NULL);
    leak_while_parked(holder);
    EXPECT(kill(getpid(), SIGUSR1) == 0);
    join(thread);
    return verdict();
}
