/* Large pointer-free data: a cache of incompressible blobs, which a collector must still scan. */
#include "workload.h"

#include <string.h>

enum { NOISE_WORDS = 64 * KIB, LOADS_PER_SLOT = 24 };

uint64_t workload_run(void)
{
    static uint64_t noise[NOISE_WORDS];
    uint64_t random = 1, sum = 0;
    for (size_t i = 0; i < NOISE_WORDS; i++)
        noise[i] = random_next(&random);
    size_t count = scaled(1000);
    void **cache = checked(calloc(count, sizeof *cache));
    for (size_t i = count * LOADS_PER_SLOT; i > 0; i--) {
        size_t bytes = random_size(&random, 16 * KIB, 4);
        const char *source = (char *)noise + random_below(&random, sizeof noise - bytes);
        void **slot = &cache[random_below(&random, count)];
        sum += retire(*slot);
        *slot = stamp(memcpy(TAKE(bytes), source, bytes), bytes, (uint32_t)i);
        tick_now();
    }
    sum += retire_all(cache, count);
    drop(cache);
    return sum;
}
