/* The only pointers are in shared memory that lies over old blocks. They were stored through
 * another mapping or the file, so the blocks' own pages were never touched. */
#include "protect.h"

static void through_segment(size_t size)
{
    int segment = 0;
    void *alias = segment_new(size, &segment);
    slot *block = aligned_alloc(PAGE, size);
    EXPECT(shmat(segment, (void *)block, SHM_REMAP) == block && shmdt(alias) == 0);
    warm_up(BLOCK);
    slot *again = shmat(segment, NULL, 0);
    for (int i = 0; i < FEW; i++)
        again[i] = victim_new(BLOCK, (uintptr_t)&block[i]);
    EXPECT(shmdt((void *)again) == 0);
    leak_hard(BLOCK);
    victims_check(block, FEW);
}

static void through_file(size_t size)
{
    int file = scratch_file((off_t)size);
    slot *block = aligned_alloc(PAGE, size);
    EXPECT(mremap(map(size, MAP_SHARED, file), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, block) ==
           block);
    warm_up(BLOCK);
    for (int i = 0; i < FEW; i++) {
        void *victim = victim_new(BLOCK, (uintptr_t)&block[i]);
        EXPECT(write(file, &victim, sizeof victim) == sizeof victim);
    }
    leak_hard(BLOCK);
    victims_check(block, FEW);
}

int main(void)
{
    through_segment(4 * MB);
    through_file(4 * MB);
    return verdict();
}
