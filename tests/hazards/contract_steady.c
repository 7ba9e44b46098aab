/* A program that keeps needing the same memory does not keep faulting it in. */
/* skip-modes: glibc verify untracked */
#include "hazard.h"

#include <sys/prctl.h>

enum { SWING_MB = 24, ROUNDS = 8 };

static slot blocks[SWING_MB * MB / BLOCK];

static long faults_of_swing(size_t size)
{
    struct rusage before, after;
    EXPECT(getrusage(RUSAGE_SELF, &before) == 0);
    for (size_t i = 0; i < SWING_MB * MB / size; i++)
        blocks[i] = block_new(size, i);
    for (size_t i = 0; i < SWING_MB * MB / size; i++)
        free(blocks[i]);
    EXPECT(getrusage(RUSAGE_SELF, &after) == 0);
    return after.ru_minflt - before.ru_minflt;
}

int main(void)
{
    EXPECT(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    const size_t sizes[] = {BLOCK, 40000, MB, SWING_MB * MB};
    for (int i = 0; i < COUNT(sizes); i++) {
        long faults = 0;
        for (int round = -2; round < ROUNDS; round++)
            faults = (round > 0 ? faults : 0) + faults_of_swing(sizes[i]);
        /* A stall of a second may cost one swing, and the next. */
        EXPECT(faults < (long)(3 * SWING_MB * MB / 4096));
    }
    return verdict();
}
