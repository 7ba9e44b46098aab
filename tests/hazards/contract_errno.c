/* free, and successful allocations that happen to collect, must leave errno alone, both in the
 * calling thread and in a bystander. */
#include "hazard.h"

static void *bystander(void *unused)
{
    volatile int *error = &errno;
    *error = EDOM;
    while (leaking())
        EXPECT(*error == EDOM);
    return unused;
}

int main(void)
{
    void (*volatile release)(void *) = free; /* the compiler assumes that free keeps errno */
    pthread_t thread = start(bystander, NULL);
    for (size_t i = 0; i < LEAK_BYTES / BLOCK; i++) {
        errno = ERANGE;
        leak(BLOCK, BLOCK);
        EXPECT(errno == ERANGE);
        if (i % 1024)
            continue;
        void *block = block_new(i % 65536 ? BLOCK : 4 * MB, 0);
        EXPECT(errno == ERANGE);
        release(block);
        release(NULL);
        EXPECT(errno == ERANGE);
    }
    STORE(leak_over, 1);
    join(thread);
    return verdict();
}
