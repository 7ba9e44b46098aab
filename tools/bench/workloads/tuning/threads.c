/* Many threads, each replacing small blocks at random in a working set of its own. */
#include "workload.h"

enum { THREAD_COUNT = 16, SLOT_COUNT = 2000 };

static uint64_t replace_blocks(size_t thread)
{
    void *slots[SLOT_COUNT] = {0};
    uint64_t random = thread, sum = 0;
    for (size_t i = scaled(1400000); i > 0; i--) {
        void **slot = &slots[random_below(&random, SLOT_COUNT)];
        size_t bytes = random_size(&random, 16, 4);
        sum += retire(*slot);
        *slot = stamp(TAKE(bytes), bytes, (uint32_t)i);
        tick();
    }
    return sum + retire_all(slots, SLOT_COUNT);
}

uint64_t workload_run(void)
{
    return run_threads(THREAD_COUNT, replace_blocks);
}
