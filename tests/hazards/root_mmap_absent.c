/* The only pointers are in shared memory that has left the page table, or the page cache too.
 * The rest of a huge shared mapping must not be brought in. */
#include "hazard.h"

int main(void)
{
    warm_up(BLOCK);
    int file = scratch_file(MB);
    slot *regions[] = {map(MB, MAP_SHARED, file), map(MB, MAP_SHARED | MAP_ANONYMOUS, -1)};
    slot *sparse = map(1024 * MB, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    sparse += 500 * MB / sizeof *sparse;
    victims_make(sparse, FEW);
    for (int i = 0; i < COUNT(regions); i++) {
        victims_make(regions[i], VICTIMS);
        EXPECT(madvise((void *)regions[i], MB, MADV_DONTNEED) == 0);
    }
    EXPECT(fsync(file) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    leak_hard(BLOCK);
    for (int i = 0; i < COUNT(regions); i++)
        victims_check(regions[i], VICTIMS);
    victims_check(sparse, FEW);
    return verdict();
}
