/* I/O buffers of 8 KiB to 2 MiB, a few dozen in flight, each filled to a random length. */
#include "workload.h"

#include <string.h>

enum { IN_FLIGHT = 48 };

uint64_t workload_run(void)
{
    void *buffers[IN_FLIGHT] = {0};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(20000); i > 0; i--) {
        size_t bytes = random_size(&random, 8 * KIB, 8);
        void **slot = &buffers[random_below(&random, IN_FLIGHT)];
        sum = mix(sum, retire(*slot));
        *slot = memset(TAKE(bytes), 'x', random_below(&random, bytes));
        stamp(*slot, bytes, (uint32_t)i);
        tick_now();
    }
    return sum + retire_all(buffers, IN_FLIGHT);
}
