/* SIGEV_THREAD callbacks allocate and keep the only pointers, on threads that glibc creates
 * without calling the public pthread_create, and with signals blocked. */
#include "hazard.h"

static sem_t finished;

static void callback(union sigval unused)
{
    (void)unused;
    leak(BLOCK, 4 * MB);
    holder(NULL);
    give(&finished, 1);
}

int main(void)
{
    enum { TIMERS = 16 };
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = callback};
    EXPECT(sem_init(&finished, 0, 0) == 0);
    warm_up(BLOCK);
    for (long i = 1; i <= TIMERS; i++) {
        timer_t timer;
        struct itimerspec once = {.it_value = {0, i * 10000000}};
        EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        EXPECT(timer_settime(timer, 0, &once, NULL) == 0);
    }
    leak_for(1000);
    take(&parked, TIMERS);
    give(&released, TIMERS);
    take(&finished, TIMERS);
    return verdict();
}
