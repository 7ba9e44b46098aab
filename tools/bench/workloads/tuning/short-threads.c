/* A thread per request: each allocates a little, leaves a reply for a later thread, and exits. */
#include "workload.h"

enum { CONCURRENT = 4, SCRATCH_BLOCKS = 500 };

static void *replies[CONCURRENT];
static size_t wave;

static uint64_t serve(size_t thread)
{
    void *scratch[SCRATCH_BLOCKS];
    uint64_t random = wave * CONCURRENT + thread, sum = retire(replies[thread]);
    for (size_t i = 0; i < SCRATCH_BLOCKS; i++) {
        size_t bytes = random_size(&random, 16, 6);
        scratch[i] = stamp(TAKE(bytes), bytes, (uint32_t)bytes);
    }
    replies[thread] = scratch[0];
    return sum + retire_all(scratch + 1, SCRATCH_BLOCKS - 1);
}

uint64_t workload_run(void)
{
    uint64_t sum = 0;
    for (wave = scaled(1600); wave > 0; wave--)
        sum = mix(sum, run_threads(CONCURRENT, serve));
    return sum + retire_all(replies, CONCURRENT);
}
