/* The only pointers are on pages of each kind of mapping that the program has since protected. */
#include "protect.h"

int main(void)
{
    warm_up(BLOCK);
    char *regions[] = {map_private(MB), map(MB, MAP_SHARED | MAP_ANONYMOUS, -1),
                       map(MB, MAP_PRIVATE, scratch_file(MB)),
                       map(MB, MAP_SHARED, scratch_file(MB))};
    slot *large = map(128 * MB, MAP_SHARED, scratch_file(128 * MB));
    victims_make(large, FEW);
    EXPECT(mprotect((void *)large, 128 * MB, PROT_READ) == 0);
    leak_while_protected(regions, COUNT(regions));
    victims_check(large, FEW);
    return verdict();
}
