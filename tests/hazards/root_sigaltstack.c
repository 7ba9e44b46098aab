/* Threads wait inside a handler on an alternate signal stack. The only pointers are in the
 * handler's frame and on the interrupted stack. */
#include "hazard.h"

static void handler(int signal_number)
{
    (void)signal_number;
    holder(NULL); /* may call malloc, because the signal comes from raise() */
}

static void *worker(void *unused)
{
    slot local[FEW];
    stack_t alternate = {.ss_sp = map_private(MB / 4), .ss_size = MB / 4};
    EXPECT(sigaltstack(&alternate, NULL) == 0);
    victims_make(local, FEW);
    EXPECT(raise(SIGUSR1) == 0);
    victims_check(local, FEW);
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0);
    warm_up(BLOCK);
    leak_while_parked(worker);
    return verdict();
}
