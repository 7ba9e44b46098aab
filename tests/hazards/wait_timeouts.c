/* While another thread leaks, timed waits must not return early, fail with EINTR or restart
 * with their full time-out. */
#include "hazard.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

enum { WAIT_MS = 250, SLACK_MS = 750 };
static const struct timespec wait_time = {0, WAIT_MS * 1000000L};
static int epoll;
static sem_t never;

static bool by_sleep(void)
{
    return sleep(1) == 0;
}
static bool by_usleep(void)
{
    return usleep(WAIT_MS * 1000) == 0;
}
static bool by_nanosleep(void)
{
    return nanosleep(&wait_time, NULL) == 0;
}
static bool by_poll(void)
{
    return poll(NULL, 0, WAIT_MS) == 0;
}
static bool by_ppoll(void)
{
    return ppoll(NULL, 0, &wait_time, NULL) == 0;
}

static bool by_select(void)
{
    return select(0, NULL, NULL, NULL, &(struct timeval){0, WAIT_MS * 1000}) == 0;
}

static bool by_epoll_wait(void)
{
    struct epoll_event event;
    return epoll_wait(epoll, &event, 1, WAIT_MS) == 0;
}

static bool by_sem_timedwait(void)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec++;
    return sem_timedwait(&never, &end) == -1 && errno == ETIMEDOUT;
}

static struct waiter {
    const char *name;
    bool (*timed_out)(void);
    long ms;
    const char *fault;
} waiters[] = {
    {"sleep", by_sleep, 1000, NULL},
    {"usleep", by_usleep, WAIT_MS, NULL},
    {"nanosleep", by_nanosleep, WAIT_MS, NULL},
    {"poll", by_poll, WAIT_MS, NULL},
    {"ppoll", by_ppoll, WAIT_MS, NULL},
    {"select", by_select, WAIT_MS, NULL},
    {"epoll_wait", by_epoll_wait, WAIT_MS, NULL},
    {"sem_timedwait", by_sem_timedwait, 1000, NULL},
};

static void *keep_waiting(void *argument)
{
    struct waiter *waiter = argument;
    while (leaking() && !waiter->fault) {
        long begin = now_ms();
        if (!waiter->timed_out())
            waiter->fault = "interrupted";
        else if (now_ms() - begin < waiter->ms - 1)
            waiter->fault = "early";
        else if (now_ms() - begin > waiter->ms + SLACK_MS)
            waiter->fault = "late";
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[COUNT(waiters)];
    char faults[256] = "";
    EXPECT((epoll = epoll_create1(0)) >= 0 && sem_init(&never, 0, 0) == 0);
    for (int i = 0; i < COUNT(waiters); i++)
        threads[i] = start(keep_waiting, &waiters[i]);
    leak_for(2000);
    for (int i = 0; i < COUNT(waiters); i++) {
        join(threads[i]);
        if (waiters[i].fault)
            sprintf(strchr(faults, '\0'), "%s %s; ", waiters[i].name, waiters[i].fault);
    }
    if (*faults)
        fail(BEHAVIOUR, "%s", faults);
    return verdict();
}
