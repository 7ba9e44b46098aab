/* The only pointers are in the executable's thread-local storage, on main and on other threads. */
#include "hazard.h"

static _Thread_local slot mine[FEW];

static void *worker(void *unused)
{
    victims_make(mine, FEW);
    park();
    victims_check(mine, FEW);
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    victims_make(mine, FEW);
    leak_while_parked(worker);
    victims_check(mine, FEW);
    return verdict();
}
