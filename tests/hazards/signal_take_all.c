/* A threaded program handles every signal that libc offers. Its handler must run for each
 * signal it raises, and for no other. */
#include "hazard.h"

static volatile sig_atomic_t expected;

static void handler(int number)
{
    if (number != expected)
        fail(BEHAVIOUR, "handler ran for signal %d", number);
    expected = 0;
}

static bool catchable(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

int main(void)
{
    struct sigaction action = {.sa_handler = handler};
    warm_up(BLOCK);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (catchable(number))
            EXPECT(sigaction(number, &action, NULL) == 0);
    leak_while_parked(holder);
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (!catchable(number))
            continue;
        expected = number;
        EXPECT(raise(number) == 0);
        if (expected)
            fail(BEHAVIOUR, "handler did not run for signal %d", number);
    }
    return verdict();
}
