/* The program uses Boehm's collector, which stops threads too. The only pointers to some malloc
 * blocks are in its objects. */
/* link: -lgc */
#include "hazard.h"

#define GC_THREADS
#include <gc/gc.h>

static void *other_leaker(void *unused)
{
    leak_for(300);
    return unused;
}

int main(void)
{
    GC_INIT();
    warm_up(BLOCK);
    slot *object = GC_MALLOC(VICTIMS * sizeof *object);
    victims_make(object, VICTIMS);
    pthread_t thread;
    EXPECT(GC_pthread_create(&thread, NULL, other_leaker, NULL) == 0);
    while (leaking()) {
        for (int i = 0; i < 1000; i++)
            EXPECT(GC_MALLOC(BLOCK));
        GC_gcollect();
        usleep(1000);
    }
    EXPECT(GC_pthread_join(thread, NULL) == 0);
    victims_check(object, VICTIMS);
    return verdict();
}
