/* The only pointers are on pages of each kind of mapping that the program has since protected. */
#include "protect.h"

int main(void)
{
    warm_up(BLOCK);
    char *regions[] = {map_private(MB), map(MB, MAP_SHARED | MAP_ANONYMOUS, -1),
                       map(MB, MAP_PRIVATE, scratch_file(MB)),
                       map(MB, MAP_SHARED, scratch_file(MB))};
    leak_while_protected(regions, COUNT(regions));
    return verdict();
}
