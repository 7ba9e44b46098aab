/* The only pointers are in the executable's .data and .bss. */
#include "hazard.h"

static slot in_data[VICTIMS] = {&bound_off};
static slot in_bss[VICTIMS];

int main(void)
{
    warm_up(BLOCK);
    victims_make(in_data, VICTIMS);
    victims_make(in_bss, VICTIMS);
    leak_hard(BLOCK);
    victims_check(in_data, VICTIMS);
    victims_check(in_bss, VICTIMS);
    return verdict();
}
