/* Blocks are freed by another thread, after their allocating thread has exited, while a third
 * thread leaks from the same call site. */
#include "hazard.h"

enum { ROUNDS = 100, BATCH = 8192 };
static slot batches[2][BATCH];

static void *producer(void *batch)
{
    slot *slots = batch;
    for (int i = 0; i < BATCH; i++)
        slots[i] = flip(block_new(BLOCK, (uintptr_t)&slots[i]));
    return NULL;
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(leaker, NULL);
    join(start(producer, (void *)batches[0]));
    for (int round = 0; round < ROUNDS; round++) {
        slot *ready = batches[round % 2];
        pthread_t producing = start(producer, (void *)batches[(round + 1) % 2]);
        sleep_until(now_ms() + 10);
        victims_check(ready, BATCH);
        if (LOAD(victims_damaged))
            return verdict();
        for (int i = 0; i < BATCH; i++)
            free(flip(ready[i]));
        join(producing);
    }
    join(thread);
    return verdict();
}
