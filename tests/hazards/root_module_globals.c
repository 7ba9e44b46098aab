/* The only pointers are in the .data and .bss of a library loaded after collection began. */
#ifdef MODULE
void *volatile in_data[4096] = {"initialised"};
void *volatile in_bss[4096];
#else
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    void *module = module_open();
    slot *in_data = module_symbol(module, "in_data");
    slot *in_bss = module_symbol(module, "in_bss");
    victims_make(in_data, 4096);
    victims_make(in_bss, 4096);
    leak_hard(BLOCK);
    victims_check(in_data, 4096);
    victims_check(in_bss, 4096);
    return verdict();
}
#endif
