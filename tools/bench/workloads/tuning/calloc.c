/* Zeroed histograms: many small and dense, a few large and sparse. */
#include "workload.h"

enum { LIVE_COUNT = 512, LARGE_ONE_IN = 512, SAMPLE_COUNT = 6 };

uint64_t workload_run(void)
{
    uint32_t *live[LIVE_COUNT] = {0};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(3000000); i > 0; i--) {
        size_t bins = random_size(&random, i % LARGE_ONE_IN ? 8 : 8 * KIB, 5);
        uint32_t *histogram = checked(calloc(bins, sizeof *histogram));
        for (int k = 0; k < SAMPLE_COUNT; k++)
            sum = mix(sum, histogram[random_below(&random, bins)]++);
        uint32_t **slot = &live[random_below(&random, LIVE_COUNT)];
        sum += *slot ? **slot : 0;
        drop(*slot);
        *slot = histogram;
        tick();
    }
    return sum;
}
