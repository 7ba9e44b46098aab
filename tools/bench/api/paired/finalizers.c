/* A million blocks get a finalizer and die, and the finalizers run. */
#include "collector.h"
#include "workload.h"

#include <stdatomic.h>

static _Atomic size_t finalized_count;

static void count_one(void *block, void *data)
{
    (void)data;
    atomic_fetch_add_explicit(&finalized_count, *(size_t *)block, memory_order_relaxed);
}

uint64_t workload_run(void)
{
    size_t count = scaled(1000000);
    for (size_t i = 0; i < count; i++) {
        size_t *block = checked(collector_malloc(3 * sizeof *block));
        *block = 1;
        if (collector_finalize(block, count_one) != 0)
            fail("cannot add a finalizer");
        tick();
    }
    collector_collect();
    /* A conservative collector may keep a few. */
    if (finalized_count > count || count - finalized_count > count / 100 + 16)
        fail("the wrong number of finalizers ran");
    return count;
}
