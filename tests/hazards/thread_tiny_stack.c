/* Threads with 16 KB stacks: one waits through collections and another triggers them. */
#include "hazard.h"

int main(void)
{
    pthread_attr_t tiny;
    pthread_t holding, thread;
    scrub_depth = 1024;
    warm_up(BLOCK);
    EXPECT(pthread_attr_init(&tiny) == 0);
    if (pthread_attr_setstacksize(&tiny, 16384) != 0)
        fail(SKIPPED, "16 KB stacks are refused");
    EXPECT(pthread_create(&holding, &tiny, holder, NULL) == 0);
    take(&parked, 1);
    EXPECT(pthread_create(&thread, &tiny, leaker, NULL) == 0);
    join(thread);
    give(&released, 1);
    join(holding);
    return verdict();
}
