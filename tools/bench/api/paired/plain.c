/* Scanned blocks of mixed small sizes, in short lists of which the latest few thousand live. */
#include "collector.h"
#include "workload.h"

enum { LIVE_LISTS = 4096, LIST_LENGTH = 16 };

struct link {
    struct link *next;
    size_t bytes;
};

uint64_t workload_run(void)
{
    static struct link *lists[LIVE_LISTS];
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(1000000); i > 0; i--) {
        struct link *list = NULL;
        size_t bytes = random_size(&random, sizeof *list, 3);
        for (int k = 0; k < LIST_LENGTH; k++) {
            struct link *link = checked(collector_malloc(bytes));
            *link = (struct link){list, bytes};
            list = link;
        }
        sum = mix(sum, lists[i % LIVE_LISTS] ? lists[i % LIVE_LISTS]->next->bytes : 0);
        lists[i % LIVE_LISTS] = list;
        tick();
    }
    return sum;
}
