/* The only pointer is the argument of a thread that has been created but has not yet run. */
#include "hazard.h"
#include <sched.h>

static uint64_t round_id;

static void *worker(void *victim)
{
    take(&released, 1);
    victim_check(victim, BLOCK, round_id);
    return NULL;
}

static OPAQUE pthread_t launch(void)
{
    return start(worker, victim_new(BLOCK, round_id));
}

/* On one CPU and without wake-up preemption, a new thread waits while its creator allocates. */
static void delay_new_threads(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

int main(void)
{
    pthread_t threads[128];
    warm_up(BLOCK);
    delay_new_threads();
    for (round_id = 0; round_id < 8; round_id++) {
        for (int i = 0; i < COUNT(threads); i++) {
            threads[i] = launch();
            scrub();
            leak(BLOCK, LEAK_BYTES / 8 / COUNT(threads));
        }
        give(&released, COUNT(threads));
        for (int i = 0; i < COUNT(threads); i++)
            join(threads[i]);
    }
    return verdict();
}
