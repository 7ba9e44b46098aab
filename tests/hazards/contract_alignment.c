/* The aligned allocation functions must align, and their blocks must be scanned, kept, resized
 * and freed like any others. */
#include "hazard.h"
#include <malloc.h>

enum { FUNCTIONS = 5, SHIFTS = 18, HELD = BLOCK / sizeof(slot) };
static void *blocks[FUNCTIONS][SHIFTS];

static OPAQUE bool aligned(void *block, size_t alignment)
{
    return block && (uintptr_t)block % alignment == 0;
}

static void *allocate(int function, size_t alignment)
{
    void *block = NULL;
    switch (function) {
    case 0:
        EXPECT(posix_memalign(&block, alignment, BLOCK) == 0);
        break;
    case 1:
        block = aligned_alloc(alignment, alignment < BLOCK ? BLOCK : alignment);
        break;
    case 2:
        block = memalign(alignment, BLOCK);
        break;
    case 3:
        block = valloc(BLOCK);
        break;
    case 4:
        block = pvalloc(BLOCK);
        break;
    }
    EXPECT(aligned(block, function < 3 ? alignment : (size_t)getpagesize()));
    return block;
}

int main(void)
{
    void *block;
    EXPECT(posix_memalign(&block, 24, BLOCK) == EINVAL);
    for (size_t size = 16; size <= 4096; size++)
        EXPECT(aligned(malloc(size), 16));
    warm_up(BLOCK);
    for (int f = 0; f < FUNCTIONS; f++)
        for (int s = 0; s < SHIFTS; s++)
            victims_make(blocks[f][s] = allocate(f, (size_t)8 << s), HELD);
    leak_hard(BLOCK);
    for (int f = 0; f < FUNCTIONS; f++)
        for (int s = 0; s < SHIFTS; s++)
            victims_check(blocks[f][s], HELD);
    verdict();
    for (int f = 0; f < FUNCTIONS; f++) {
        for (int s = 0; s < SHIFTS; s++) {
            if (s % 2)
                EXPECT((blocks[f][s] = realloc(blocks[f][s], 4 * BLOCK)));
            free(blocks[f][s]);
        }
    }
    return 0;
}
