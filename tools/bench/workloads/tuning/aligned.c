/* Blocks aligned for vectors and cache lines, and now and then to a page. */
#include "workload.h"

enum { LIVE_COUNT = 4096, PAGE_ONE_IN = 64, PAGE_BYTES = 4096 };

uint64_t workload_run(void)
{
    static void *live[LIVE_COUNT];
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(2500000); i > 0; i--) {
        size_t alignment = i % PAGE_ONE_IN ? (size_t)32 << (i % 3) : PAGE_BYTES;
        size_t bytes = alignment * (1 + random_below(&random, 4));
        void *block = NULL;
        if (i % 2)
            block = aligned_alloc(alignment, bytes);
        else if (posix_memalign(&block, alignment, bytes) != 0)
            block = NULL;
        if ((uintptr_t)checked(block) % alignment)
            fail("a block is misaligned");
        void **slot = &live[random_below(&random, LIVE_COUNT)];
        sum += retire(*slot);
        *slot = stamp(block, bytes, (uint32_t)i);
        tick();
    }
    return sum + retire_all(live, LIVE_COUNT);
}
