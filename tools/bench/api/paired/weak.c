/* A million weak references are made, half their targets die, and all are read. */
#include "collector.h"
#include "workload.h"

uint64_t workload_run(void)
{
    size_t count = 2 * scaled(500000);
    collector_weak **refs = checked(collector_malloc(count * sizeof(collector_weak *)));
    uint64_t **kept = checked(collector_malloc(count / 2 * sizeof *kept));
    for (size_t i = 0; i < count; i++) {
        uint64_t *target = checked(collector_malloc(3 * sizeof *target));
        *target = i;
        kept[i / 2] = target; /* The odd one stays. */
        refs[i] = checked(collector_weak_new(target));
        tick();
    }
    collector_collect();

    uint64_t sum = 0;
    size_t uncleared = 0;
    for (size_t i = 0; i < count; i += 2) {
        uncleared += collector_weak_get(refs[i]) != NULL;
        if (collector_weak_get(refs[i + 1]) != kept[i / 2])
            fail("a reference to a live block was cleared");
        sum = mix(sum, *kept[i / 2]);
        tick();
    }
    /* A conservative collector may keep a few. */
    if (uncleared > count / 100 + 16)
        fail("references to dead blocks were not cleared");
    return sum;
}
