/* Large blocks that are barely touched, as stacks and worst-case buffers are, cost what is touched:
 * neither huge pages, zeroing nor scanning makes the rest resident. */
/* skip-modes: untracked verify */
#include "hazard.h"

static slot blocks[512];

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

static long fault_count(void)
{
    struct rusage usage;
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_minflt;
}

int main(void)
{
    touch_ends(MB, 512);
    long faults_before = fault_count();
    touch_ends(8 * MB, 256);
    touch_ends(12 * MB, 128);
    touch_ends(256 * MB, 4);
    EXPECT(fault_count() - faults_before < 200000); /* of more than a million pages */
    return verdict_within(64);
}
