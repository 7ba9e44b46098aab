/* The only pointers are the results of threads that have ended but are not joined yet. Their
 * stacks then come from glibc's cache, with blocks that only those stacks point to. */
#include "hazard.h"

static void *produce(void *id)
{
    void *victim = victim_new(BLOCK, (uintptr_t)id);
    give(&parked, 1);
    return victim;
}

int main(void)
{
    pthread_t threads[4];
    warm_up(BLOCK);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT(threads); i++)
            threads[i] = start(produce, &threads[i]);
        take(&parked, COUNT(threads));
        scrub();
        leak(BLOCK, LEAK_BYTES / 3);
        for (int i = 0; i < COUNT(threads); i++)
            victim_check(join(threads[i]), BLOCK, (uintptr_t)&threads[i]);
        leak(BLOCK, LEAK_BYTES / 6);
    }
    return verdict();
}
