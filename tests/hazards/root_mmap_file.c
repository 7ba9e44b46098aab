/* The only pointers are in writable file mappings, private and shared. Both extend past the
 * end of the file, where any read raises SIGBUS. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    slot *private = map(2 * MB, MAP_PRIVATE, scratch_file(MB));
    slot *shared = map(2 * MB, MAP_SHARED, scratch_file(MB));
    victims_make(private, VICTIMS);
    victims_make(shared, VICTIMS);
    leak_hard(BLOCK);
    victims_check(private, VICTIMS);
    victims_check(shared, VICTIMS);
    return verdict();
}
