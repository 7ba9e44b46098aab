/* Frames of 4 to 64 MiB, three alive at a time, with every page written. */
#include "workload.h"

enum { LIVE_COUNT = 3, PAGE_BYTES = 4096 };

uint64_t workload_run(void)
{
    void *frames[LIVE_COUNT] = {0};
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(40); i > 0; i--) {
        size_t bytes = random_size(&random, 4 * MIB, 4);
        char *frame = TAKE(bytes);
        for (size_t offset = 0; offset < bytes; offset += PAGE_BYTES) {
            frame[offset] = (char)i;
            tick();
        }
        sum += retire(frames[i % LIVE_COUNT]);
        frames[i % LIVE_COUNT] = stamp(frame, bytes, (uint32_t)i);
    }
    return sum + retire_all(frames, LIVE_COUNT);
}
