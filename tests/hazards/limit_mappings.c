/* The program uses up all but a few of the mappings that the kernel allows. Victims must survive
 * and allocation must go on; memory need not stay bounded. */
#include "hazard.h"

enum { PAGE = 4096, MOST = 1 << 17, SPARE = 8 };

int main(void)
{
    warm_up(BLOCK);
    char *region = map(2 * (size_t)MOST * PAGE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    victims_make((slot *)region, FEW);
    size_t count = 0;
    while (count < MOST && mprotect(region + 2 * count * PAGE, PAGE, PROT_NONE) == 0)
        count++;
    if (count == MOST)
        fail(SKIPPED, "the kernel allows too many mappings");
    EXPECT(munmap(region + 2 * (count - SPARE) * PAGE, 2 * (size_t)SPARE * PAGE) == 0);
    scrub();
    leak(BLOCK, 100 * MB);
    EXPECT(mprotect(region, PAGE, PROT_READ) == 0);
    victims_check((slot *)region, FEW);
    return verdict_within(0);
}
