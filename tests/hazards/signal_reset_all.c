/* A threaded program resets every signal to its default action after collection began. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    warm_up(BLOCK);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    leak_hard(BLOCK);
    give(&released, 1);
    join(thread);
    return verdict();
}
