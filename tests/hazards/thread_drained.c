/* The idle timer fires again and again among threads that allocate, free and leak, so their caches
 * are drained and pages are discarded beside live blocks and open cycles. */
/* skip-modes: glibc */
#include "hazard.h"

#include <sys/syscall.h>

enum { THREADS = 3, SLOTS = 3000, ROUNDS = 40, SURVIVE_ONE_IN = 37 };

static int running = THREADS;

static void *swing(void *unused)
{
    slot *blocks = map_private(SLOTS * sizeof *blocks);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < SLOTS; i++)
            if (!blocks[i])
                blocks[i] = block_new(16 << i % 9, (uintptr_t)&blocks[i]);
        for (size_t i = 0; i < SLOTS; i++) {
            check(blocks[i], 16 << i % 9, (uintptr_t)&blocks[i]);
            if (i % SURVIVE_ONE_IN == (size_t)round % SURVIVE_ONE_IN)
                continue;
            if (i % 4 || round % 2)
                free(blocks[i]);
            blocks[i] = NULL;
        }
    }
    ADD(running, -1);
    return unused;
}

/* genc's timer is the process's first. */
static bool fire_timer(void)
{
    return syscall(SYS_timer_settime, 0, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0;
}

int main(void)
{
    for (int tries = 0; !fire_timer(); tries++) {
        EXPECT(tries < 10);
        free(block_new(8 * MB, 0));
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(swing, NULL);
    while (LOAD(running))
        EXPECT(fire_timer() && usleep(500) == 0);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    return verdict();
}
