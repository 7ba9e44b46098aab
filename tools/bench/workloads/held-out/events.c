/* A simulator's calendar: most events fire at once, and a few wait thousands of times as long. */
#include "workload.h"

enum { SLOT_COUNT = 1 << 15, PENDING_COUNT = 200000 };

struct event {
    struct event *next;
    void *payload;
};

static struct event *calendar[SLOT_COUNT];

static void schedule(size_t now, uint64_t *random)
{
    size_t delay = random_size(random, 1, 15);
    size_t bytes = 16 * (1 + random_below(random, 12));
    struct event **slot = &calendar[(now + delay) % SLOT_COUNT];
    struct event *event = TAKE(sizeof *event);
    *event = (struct event){*slot, stamp(TAKE(bytes), bytes, (uint32_t)delay)};
    *slot = event;
    tick();
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    for (size_t i = 0; i < PENDING_COUNT; i++)
        schedule(0, &random);
    for (size_t now = 0, left = scaled(2500000); left > 0; now++) {
        struct event **slot = &calendar[now % SLOT_COUNT];
        for (; *slot && left > 0; left--) {
            struct event *event = *slot;
            *slot = event->next;
            sum = mix(sum, retire(event->payload));
            drop(event);
            schedule(now, &random);
        }
    }
    return sum;
}
