/* The only pointers are in the middle of a large, mostly untouched anonymous mapping. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    slot *region = map_private(256 * MB);
    slot *middle = region + 128 * MB / sizeof(slot);
    victims_make(middle, VICTIMS);
    leak_hard(BLOCK);
    victims_check(middle, VICTIMS);
    return verdict();
}
