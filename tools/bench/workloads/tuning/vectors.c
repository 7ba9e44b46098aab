/* Short vectors for SIMD code, aligned to a register or a cache line, and zeroed accumulators. */
#include "workload.h"

enum { WINDOW = 512 };

uint64_t workload_run(void)
{
    void *inputs[WINDOW] = {0};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(5000000); i > 0; i--) {
        size_t alignment = i % 3 ? 32 : 64;
        size_t bytes = alignment * (1 + random_below(&random, 6));
        uint32_t *total = checked(calloc(bytes / sizeof *total, sizeof *total));
        total[i % (bytes / sizeof *total)] += (uint32_t)retire(inputs[i % WINDOW]);
        inputs[i % WINDOW] = stamp(checked(aligned_alloc(alignment, bytes)), bytes, (uint32_t)i);
        sum = mix(sum, total[0]);
        drop(total);
        tick();
    }
    return sum + retire_all(inputs, WINDOW);
}
