/* All the bytes that malloc_usable_size reports belong to the program: they may hold the only
 * pointer, and writing them harms no neighbour. */
#include "hazard.h"
#include <malloc.h>

static uint64_t *blocks[VICTIMS];
static size_t words[VICTIMS];

int main(void)
{
    EXPECT(malloc_usable_size(NULL) == 0);
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        size_t size = i % 100 ? 8 + (size_t)i * 3 : 100000 + (size_t)i * 1001;
        size_t usable = malloc_usable_size(blocks[i] = block_new(size, 0));
        if (usable < size || usable > 2 * size + MB)
            fail(BEHAVIOUR, "usable size %zu for a block of %zu", usable, size);
        words[i] = usable / 8 - 1;
        fill(blocks[i], words[i] * 8, i);
        blocks[i][words[i]] = (uintptr_t)victim_new(BLOCK, i);
    }
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++) {
        check(blocks[i], words[i] * 8, i);
        victim_check((void *)blocks[i][words[i]], BLOCK, i);
    }
    return verdict();
}
