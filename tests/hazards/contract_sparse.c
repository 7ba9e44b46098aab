/* Large blocks that are barely touched, as stacks and worst-case buffers are, cost what is touched:
 * neither huge pages, zeroing nor scanning makes the rest resident. */
/* skip-modes: untracked */
#include "hazard.h"

static slot blocks[1024];

static void touch_ends(size_t size, int count)
{
    for (int i = 0; i < count; i++) {
        volatile char *block = blocks[i] = i % 2 ? malloc(size) : calloc(1, size);
        EXPECT(block);
        block[0] = block[size - 1] = 1;
    }
    for (int i = 0; i < count; i++)
        free(blocks[i]);
}

int main(void)
{
    touch_ends(MB, 1024);
    touch_ends(8 * MB, 256);
    touch_ends(12 * MB, 128);
    touch_ends(256 * MB, 4);
    return verdict_within(64);
}
