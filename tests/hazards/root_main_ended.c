/* The main thread collects and then calls pthread_exit, which empties parts of /proc/self. The
 * only pointers are in a mapping that is made afterwards. */
#include "hazard.h"

static struct table *table;

static void *survivor(void *main_thread)
{
    join((pthread_t)main_thread);
    slot *region = map_private(MB);
    victims_make(region, VICTIMS);
    table_churn(table, store_plainly);
    victims_check(region, VICTIMS);
    exit(verdict());
}

int main(void)
{
    table = table_new();
    start(survivor, (void *)pthread_self());
    pthread_exit(NULL);
}
