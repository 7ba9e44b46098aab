/* A list of a million cells, mapped into a new one again and again: marking it has no breadth. */
#include "workload.h"

enum { PASS_COUNT = 32 };

struct cell {
    struct cell *next;
    uint64_t value;
};

static struct cell *cons(uint64_t value, struct cell *rest)
{
    struct cell *cell = TAKE(sizeof *cell);
    *cell = (struct cell){rest, value};
    tick();
    return cell;
}

uint64_t workload_run(void)
{
    struct cell *list = NULL;
    for (size_t i = scaled(1000000); i > 0; i--)
        list = cons(i, list);
    uint64_t sum = 0;
    for (uint64_t pass = 0; pass < PASS_COUNT; pass++) {
        struct cell *mapped = NULL;
        for (struct cell *next; list; list = next) {
            next = list->next;
            sum += list->value;
            mapped = cons(list->value + pass, mapped);
            drop(list);
        }
        list = mapped;
    }
    return sum;
}
