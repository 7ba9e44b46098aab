/* Memory that goes back to the kernel: by size, inside spans, from other threads, and when idle. */
#include "tests/faults/scenes/scene.h"

#include <malloc.h>
#include <sys/syscall.h>

enum { SIZE = 3000, BLOCKS = 3000, KEEP_ONE_IN = 20 };

static slot blocks[BLOCKS];

/* genc redirects this call at start-up, in a table that is read-only. */
void operator_delete(void *block) __asm__("_ZdlPv");

static void *fill_cache(void *unused)
{
    slot own[FEW] = {0};
    churn(own, FEW);
    park();
    churn(own, 2 * FEW);
    return unused;
}

/* genc's timer is the process's first, if it could be made. */
static void fire_timer(void)
{
    syscall(SYS_timer_settime, 0, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sleep_until(now_ms() + 2);
}

/* Each block from one call is the sample for the next. */
static void fill_large_blocks(void)
{
    slot large[3];
    for (volatile int i = 0; i < COUNT(large); i++)
        if ((large[i] = malloc(i == 1 ? 4 * MB : 30 * MB)) && i == 1)
            fill(large[i], 4 * MB, 1);
    for (int i = 0; i < COUNT(large); i++)
        free(large[i]);
}

int main(void)
{
    pthread_t thread = start_or_end(fill_cache, NULL);
    take(&parked, 1);
    slot padding = malloc(512 * MB);
    for (int i = 0; i < BLOCKS; i++)
        if ((blocks[i] = malloc(SIZE)))
            fill(blocks[i], SIZE, i);
    fill_large_blocks();
    operator_delete(padding);
    for (volatile int i = 0; i < 3; i++)
        free(padding = calloc(2, MB));
    for (int i = 0; i < BLOCKS; i++)
        if (i % KEEP_ONE_IN)
            free(blocks[i]);
    fire_timer();
    malloc_trim(0);
    malloc_stats();
    for (int i = 0; i < BLOCKS; i += KEEP_ONE_IN)
        if (blocks[i])
            check(blocks[i], SIZE, i);
    give(&released, 1);
    join(thread);
    if (mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 || mlockall(MCL_FUTURE | MCL_ONFAULT) == 0)
        munlockall();
    return verdict_within(0);
}
