/* The only pointers are in memory that the program took with sbrk. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    slot *region = sbrk(MB);
    EXPECT(region != (void *)-1);
    victims_make(region, VICTIMS);
    leak_hard(BLOCK);
    victims_check(region, VICTIMS);
    return verdict();
}
