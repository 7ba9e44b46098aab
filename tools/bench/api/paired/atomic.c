/* Pointer-free blocks of mixed sizes, of which the latest few tens of thousands live. */
#include "collector.h"
#include "workload.h"

enum { LIVE_COUNT = 32768 };

uint64_t workload_run(void)
{
    static uint64_t *recent[LIVE_COUNT];
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(16000000); i > 0; i--) {
        uint64_t **slot = &recent[i % LIVE_COUNT];
        sum = mix(sum, *slot ? **slot : 0);
        *slot = checked(collector_malloc_atomic(random_size(&random, 16, 4)));
        **slot = i;
        tick();
    }
    return sum;
}
