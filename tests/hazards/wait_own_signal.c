/* While another thread leaks, blocking calls must be interrupted by the program's own signal,
 * and by nothing else. */
#include "hazard.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static int epoll, ends[2];
static sem_t never;
static _Thread_local volatile sig_atomic_t signalled;

static void handler(int signal_number)
{
    signalled = signal_number;
}

static int by_pause(void)
{
    return pause();
}
static int by_sleep(void)
{
    return sleep(1000) > 0 ? -1 : 0;
}
static int by_nanosleep(void)
{
    return nanosleep(&(struct timespec){1000, 0}, NULL);
}
static int by_poll(void)
{
    return poll(NULL, 0, -1);
}
static int by_select(void)
{
    return select(0, NULL, NULL, NULL, NULL);
}
static int by_epoll_wait(void)
{
    return epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}
static int by_read(void)
{
    return (int)read(ends[0], &(char){0}, 1);
}

static int by_sem_timedwait(void)
{
    return sem_timedwait(&never, &(struct timespec){time(NULL) + 1000, 0});
}

static struct waiter {
    const char *name;
    int (*block)(void);
    int wakeups;
    pthread_t thread;
} waiters[] = {
    {.name = "pause", .block = by_pause},
    {.name = "sleep", .block = by_sleep},
    {.name = "nanosleep", .block = by_nanosleep},
    {.name = "poll", .block = by_poll},
    {.name = "select", .block = by_select},
    {.name = "epoll_wait", .block = by_epoll_wait},
    {.name = "read", .block = by_read},
    {.name = "sem_timedwait", .block = by_sem_timedwait},
};

static void *keep_blocking(void *argument)
{
    struct waiter *waiter = argument;
    for (;;) {
        signalled = 0;
        EXPECT(waiter->block() == -1 && errno == EINTR);
        if (!signalled)
            fail(BEHAVIOUR, "%s returned without the program's signal", waiter->name);
        ADD(waiter->wakeups, 1);
    }
    return NULL;
}

/* A signal that lands between two calls interrupts neither, so it is repeated for a while. */
static void interrupt(struct waiter *waiter)
{
    int wakeups = LOAD(waiter->wakeups);
    for (int tries = 0; LOAD(waiter->wakeups) == wakeups; tries++) {
        if (tries == 50)
            fail(BEHAVIOUR, "%s ignored the program's signal", waiter->name);
        pthread_kill(waiter->thread, SIGUSR1);
        for (int ms = 0; ms < 100 && LOAD(waiter->wakeups) == wakeups; ms++)
            sleep_until(now_ms() + 1);
    }
}

int main(void)
{
    EXPECT((epoll = epoll_create1(0)) >= 0 && pipe(ends) == 0 && sem_init(&never, 0, 0) == 0);
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    for (int i = 0; i < COUNT(waiters); i++)
        waiters[i].thread = start(keep_blocking, &waiters[i]);
    pthread_t thread = start(leaker, NULL);
    do {
        sleep_until(now_ms() + 100);
        for (int i = 0; i < COUNT(waiters); i++)
            interrupt(&waiters[i]);
    } while (leaking());
    join(thread);
    return verdict(); /* exits with the waiters still blocked */
}
