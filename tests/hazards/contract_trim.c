/* Freed memory goes back to the kernel, unasked or on malloc_trim, and mallinfo2 follows it. */
/* skip-modes: verify untracked */
#include "resident.h"

#include <malloc.h>

enum { TOTAL_MB = 128 };

static void fill_and_free(size_t size)
{
    int count = (int)(TOTAL_MB * MB / size);
    slot *blocks = map_private(count * sizeof *blocks);
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < count; i++)
        blocks[i] = block_new(size, i);
    struct mallinfo2 info = mallinfo2();
    size_t grown = info.uordblks + info.hblkhd - before;
    EXPECT(grown >= count * size && grown < count * size / 4 * 5);
    EXPECT(info.arena == info.uordblks + info.fordblks);
    for (int i = 0; i < count; i++)
        free(blocks[i]);
    EXPECT(mallinfo2().uordblks < before + MB);
    EXPECT(munmap((void *)blocks, count * sizeof *blocks) == 0);
}

int main(void)
{
    void *kept = block_new(BLOCK, 1);
    long base_mb = resident_mb();
    const size_t sizes[] = {200, 40000, 2 * MB, TOTAL_MB * MB};
    for (int i = 0; i < COUNT(sizes); i++) {
        fill_and_free(sizes[i]);
        long untrimmed_mb = resident_mb();
        EXPECT(bound_off || untrimmed_mb < base_mb + TOTAL_MB / 2);
        int trimmed = malloc_trim(0);
        EXPECT(resident_mb() < base_mb + 8);
        EXPECT(trimmed || untrimmed_mb < base_mb + 8);
    }
    EXPECT(bound_off || malloc_trim(0) == 0);
    check(kept, BLOCK, 1);
    return verdict();
}
