/* Long singly linked lists, each appended to, totalled and then dropped whole. */
#include "workload.h"

enum { LEDGER_COUNT = 3, SHORTEST = 50000, DOUBLINGS = 3 };

struct posting {
    uint64_t amount;
    struct posting *next;
    uint32_t account;
};

static struct posting *ledger_write(size_t length, uint64_t *random)
{
    struct posting *first = NULL;
    for (struct posting **end = &first; length > 0; length--, end = &(*end)->next) {
        *end = TAKE(sizeof **end);
        **end = (struct posting){random_below(random, 10000), NULL, (uint32_t)length};
        tick();
    }
    return first;
}

static uint64_t ledger_close(struct posting *posting)
{
    uint64_t sum = 0;
    for (struct posting *next; posting; posting = next) {
        next = posting->next;
        sum += posting->amount ^ posting->account;
        drop(posting);
        tick();
    }
    return sum;
}

uint64_t workload_run(void)
{
    struct posting *ledgers[LEDGER_COUNT] = {0};
    uint64_t random = 1, sum = 0;
    size_t count = scaled(120);
    for (size_t i = 0; i < count + LEDGER_COUNT; i++) {
        struct posting **oldest = &ledgers[i % LEDGER_COUNT];
        sum = mix(sum, ledger_close(*oldest));
        *oldest = NULL;
        if (i < count)
            *oldest = ledger_write(random_size(&random, SHORTEST, DOUBLINGS), &random);
    }
    return sum;
}
