/* Another library is preloaded after genc. It must still see the calls that it wraps, and genc
 * must not ask it for the time, which it may answer with a lock or an allocation. */
/* skip-modes: verify untracked */
#ifdef MODULE
#include <dlfcn.h>
#include <poll.h>
#include <time.h>

int polls_seen, clocks_seen;

/* As a different system call. */
int poll(struct pollfd *watched, nfds_t count, int timeout_ms)
{
    __typeof__(ppoll) *next = (__typeof__(next))dlsym(RTLD_NEXT, "ppoll");
    polls_seen++;
    return next(watched, count, &(struct timespec){0, timeout_ms * 1000000L}, NULL);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    __typeof__(clock_gettime) *next = (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime");
    clocks_seen += clock != CLOCK_REALTIME;
    return next(clock, now);
}
#else
#include "surroundings.h"

#include <poll.h>

static void *keep_polling(void *unused)
{
    do
        EXPECT(poll(NULL, 0, 20) == 0);
    while (leaking());
    return unused;
}

int main(int count, char **arguments)
{
    if (count == 1)
        start_again_with_module(arguments);
    int *polls_seen = dlsym(RTLD_DEFAULT, "polls_seen");
    int *clocks_seen = dlsym(RTLD_DEFAULT, "clocks_seen");
    EXPECT(polls_seen && clocks_seen);
    *clocks_seen = 0;
    pthread_t thread = start(keep_polling, NULL);
    leak_hard(BLOCK);
    STORE(leak_over, 1);
    join(thread);
    EXPECT(*polls_seen > 0 && *clocks_seen == 0);
    return verdict();
}
#endif
