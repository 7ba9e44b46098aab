/* Phases that each fill the heap with one size of block and leave a few scattered survivors. */
#include "workload.h"

enum { SURVIVE_ONE_IN = 200, SURVIVOR_SLOTS = 8192 };

static void *survivors[SURVIVOR_SLOTS];
static size_t survivor_count;

static uint64_t run_phase(size_t bytes, size_t count)
{
    void **blocks = TAKE(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        blocks[i] = stamp(TAKE(bytes), bytes, (uint32_t)i);
        tick();
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i += SURVIVE_ONE_IN) {
        void **slot = &survivors[survivor_count++ % SURVIVOR_SLOTS];
        sum += retire(*slot);
        *slot = blocks[i];
        blocks[i] = NULL;
    }
    sum += retire_all(blocks, count);
    drop(blocks);
    return sum;
}

uint64_t workload_run(void)
{
    static const size_t sizes[] = {24, 400, 64, 3000, 128, 40, 1024, 200, 9000, 88, 640, 16384};
    uint64_t sum = 0;
    for (size_t phase = 0; phase < 2 * COUNT_OF(sizes); phase++) {
        size_t bytes = sizes[phase % COUNT_OF(sizes)];
        sum = mix(sum, run_phase(bytes, scaled(24 * MIB / bytes)));
    }
    return sum + retire_all(survivors, SURVIVOR_SLOTS);
}
