/* The only pointers are pthread_setspecific values. Beyond 32 keys glibc keeps them in
 * blocks that it callocs and refers to only from the thread descriptor. */
#include "hazard.h"

static pthread_key_t keys[300];

static OPAQUE void set_values(void)
{
    for (int i = 0; i < COUNT(keys); i++)
        EXPECT(pthread_setspecific(keys[i], victim_new(BLOCK, pthread_self() + i)) == 0);
}

static void check_values(void)
{
    for (int i = 0; i < COUNT(keys); i++) {
        void *victim = pthread_getspecific(keys[i]);
        if (!victim)
            fail(CORRUPT, "key %d lost its value", i);
        victim_check(victim, BLOCK, pthread_self() + i);
    }
}

static void *worker(void *unused)
{
    set_values();
    park();
    check_values();
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    for (int i = 0; i < COUNT(keys); i++)
        EXPECT(pthread_key_create(&keys[i], NULL) == 0);
    set_values();
    leak_while_parked(worker);
    check_values();
    return verdict();
}
