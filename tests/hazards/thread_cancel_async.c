/* Threads that accept cancellation at any instruction are cancelled while stops come often. */
/* env: GENC_COLLECT_EVERY=4M */
/* skip-modes: verify untracked minor sliced */
#include "hazard.h"

static void check_on_cancel(void *slots)
{
    victims_check(slots, FEW);
}

static void *await_cancellation(void *sleeps)
{
    slot local[FEW];
    victims_make(local, FEW);
    pthread_cleanup_push(check_on_cancel, (void *)local);
    give(&parked, 1);
    EXPECT(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
    for (;;)
        EXPECT(!sleeps || sleep(1000) == 0);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(leaker, NULL);
    long expected = FEW;
    for (int round = 0; leaking(); round++, expected += FEW) {
        pthread_t doomed = start(await_cancellation, round % 2 ? "sleeps" : NULL);
        take(&parked, 1);
        sleep_until(now_ms() + round % 5);
        EXPECT(pthread_cancel(doomed) == 0 && join(doomed) == PTHREAD_CANCELED);
    }
    join(thread);
    EXPECT(victims_seen == expected);
    return verdict();
}
