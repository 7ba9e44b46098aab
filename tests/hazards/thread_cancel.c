/* Threads are cancelled while another leaks, and their clean-up handlers need victims.
 * A pending cancellation must not take effect inside malloc, even when it collects. */
#include "hazard.h"

static bool leak_completed;

static void check_on_cancel(void *slots)
{
    victims_check(slots, FEW);
}

static void *sleeper(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    pthread_cleanup_push(check_on_cancel, (void *)local);
    park();
    pthread_cleanup_pop(0);
    return unused;
}

static void *doomed(void *unused)
{
    EXPECT(pthread_cancel(pthread_self()) == 0);
    leak_hard(BLOCK);
    leak_completed = true;
    pthread_testcancel();
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(leaker, NULL);
    do {
        pthread_t sleepers[8];
        for (int i = 0; i < COUNT(sleepers); i++)
            sleepers[i] = start(sleeper, NULL);
        take(&parked, COUNT(sleepers));
        sleep_until(now_ms() + 100);
        for (int i = 0; i < COUNT(sleepers); i++)
            EXPECT(pthread_cancel(sleepers[i]) == 0);
        for (int i = 0; i < COUNT(sleepers); i++)
            EXPECT(join(sleepers[i]) == PTHREAD_CANCELED);
    } while (leaking());
    join(thread);
    EXPECT(victims_seen > FEW);
    EXPECT(join(start(doomed, NULL)) == PTHREAD_CANCELED && leak_completed);
    return verdict();
}
