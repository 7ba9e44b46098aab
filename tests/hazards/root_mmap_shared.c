/* The only pointers are in an anonymous MAP_SHARED mapping. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    slot *region = map(MB, MAP_SHARED | MAP_ANONYMOUS, -1);
    victims_make(region, VICTIMS);
    leak_hard(BLOCK);
    victims_check(region, VICTIMS);
    return verdict();
}
