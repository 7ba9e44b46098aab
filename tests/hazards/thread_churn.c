/* Thousands of short-lived threads, joined and detached, start, leak and exit in waves.
 * One straggler from each wave holds victims until the end. */
#include "hazard.h"

enum { WAVES = 250, WIDTH = 16 };
static sem_t finished, all_over;

static void *worker(void *unused)
{
    slot local[8];
    victims_make(local, COUNT(local));
    scrub();
    leak(BLOCK, LEAK_BYTES / WAVES / WIDTH);
    park();
    victims_check(local, COUNT(local));
    give(&finished, 1);
    return unused;
}

static void *straggler(void *unused)
{
    slot local[8];
    victims_make(local, COUNT(local));
    scrub();
    take(&all_over, 1);
    victims_check(local, COUNT(local));
    return unused;
}

int main(void)
{
    pthread_t stragglers[WAVES];
    EXPECT(sem_init(&finished, 0, 0) == 0 && sem_init(&all_over, 0, 0) == 0);
    warm_up(BLOCK);
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[WIDTH];
        for (int i = 0; i < WIDTH; i++)
            threads[i] = start(worker, NULL);
        for (int i = 0; i < WIDTH; i += 2)
            EXPECT(pthread_detach(threads[i]) == 0);
        stragglers[wave] = start(straggler, NULL);
        take(&parked, WIDTH);
        give(&released, WIDTH);
        take(&finished, WIDTH);
        for (int i = 1; i < WIDTH; i += 2)
            join(threads[i]);
    }
    give(&all_over, WAVES);
    for (int wave = 0; wave < WAVES; wave++)
        join(stragglers[wave]);
    return verdict();
}
