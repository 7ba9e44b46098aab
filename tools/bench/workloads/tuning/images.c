/* Images of 4 to 64 MiB pass through a filter that makes a half-size copy of each. */
#include "workload.h"

#include <string.h>

uint64_t workload_run(void)
{
    void *thumbnail = NULL;
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(100); i > 0; i--) {
        size_t bytes = random_size(&random, 4 * MIB, 4);
        void *image = stamp(memset(TAKE(bytes), (int)i, bytes), bytes, (uint32_t)i);
        void *half = stamp(memcpy(TAKE(bytes / 2), image, bytes / 2), bytes / 2, (uint32_t)i);
        sum = mix(sum, retire(image) + retire(thumbnail));
        thumbnail = half;
        tick_now();
    }
    return sum + retire(thumbnail);
}
