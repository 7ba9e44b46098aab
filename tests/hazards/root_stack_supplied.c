/* Threads run on stacks that the program carved from a mapping and from its own stack. The only
 * pointers are just below those, in memory that a careless collector takes for dead stack. */
#include "hazard.h"

struct carved {
    slot below[FEW];
    _Alignas(64) char stack[256 * 1024];
};

static OPAQUE void run_on(struct carved *const *places, int count)
{
    slot local[FEW];
    pthread_t threads[2];
    victims_make(local, FEW);
    for (int i = 0; i < count; i++) {
        pthread_attr_t attributes;
        victims_make(places[i]->below, FEW);
        EXPECT(pthread_attr_init(&attributes) == 0);
        EXPECT(pthread_attr_setstack(&attributes, places[i]->stack, sizeof places[i]->stack) == 0);
        EXPECT(pthread_create(&threads[i], &attributes, holder, NULL) == 0);
    }
    take(&parked, count);
    leak_hard(BLOCK);
    give(&released, count);
    for (int i = 0; i < count; i++) {
        join(threads[i]);
        victims_check(places[i]->below, FEW);
    }
    victims_check(local, FEW);
}

int main(void)
{
    struct carved own;
    warm_up(BLOCK);
    run_on((struct carved *[]){&own, map_private(sizeof own)}, 2);
    return verdict();
}
