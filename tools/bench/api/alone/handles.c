/* Nine in ten blocks of a heap of handles die. How far do full cycles shrink the process? */
#include "workload.h"

#include <genc.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

enum { BLOCK_BYTES = 240, KEEP_ONE_IN = 10, CYCLE_COUNT = 3 };

static double resident_bytes(void)
{
    char line[128], *after_size;
    FILE *statm = fopen("/proc/self/statm", "re");
    if (!statm || !fgets(line, sizeof line, statm))
        fail("cannot read /proc/self/statm");
    fclose(statm);
    strtod(line, &after_size);
    return strtod(after_size, NULL) * getpagesize();
}

uint64_t workload_run(void)
{
    double start_bytes = resident_bytes();
    size_t kept_count = scaled(200000), count = kept_count * KEEP_ONE_IN;
    genc_handle **all = checked(genc_malloc(count * sizeof(genc_handle *)));
    for (size_t i = 0; i < count; i++) {
        uint64_t *block = checked(genc_malloc(BLOCK_BYTES));
        *block = i;
        all[i] = checked(genc_handle_new(block));
        tick();
    }
    genc_handle **kept = checked(genc_malloc(kept_count * sizeof(genc_handle *)));
    uint64_t random = 1, sum = 0;
    for (size_t i = 0; i < kept_count; i++)
        kept[i] = all[i * KEEP_ONE_IN + random_below(&random, KEEP_ONE_IN)];
    free(all);

    double live_bytes = (double)kept_count * (BLOCK_BYTES + sizeof(genc_handle *));
    print_figure("before_over_live", (resident_bytes() - start_bytes) / live_bytes);
    for (int cycle = 0; cycle < CYCLE_COUNT; cycle++)
        genc_collect();
    malloc_trim(0); /* In place of waiting for idle memory to go back. */
    print_figure("after_over_live", (resident_bytes() - start_bytes) / live_bytes);

    for (size_t i = 0; i < kept_count; i++)
        sum = mix(sum, *(uint64_t *)checked(genc_handle_get(kept[i])));
    return sum;
}
