/* The process's first two cancellations overlap: one waits for the loader's lock, to load the
 * unwinder, and the other comes from a constructor, which runs under that lock. */
#include "hazard.h"

#ifdef MODULE
__attribute__((constructor)) static void cancel_while_loading(void)
{
    pthread_t thread = start(holder, NULL);
    take(&parked, 1);
    EXPECT(kill(getpid(), SIGUSR1) == 0);
    sleep_until(now_ms() + 100);
    EXPECT(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
}
#else
static sigset_t cue;

static void *cancel_on_cue(void *unused)
{
    pthread_t thread = start(holder, NULL);
    EXPECT(sigwait(&cue, &(int){0}) == 0);
    EXPECT(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
    return unused;
}

int main(void)
{
    alarm(20);
    EXPECT(sigaddset(&cue, SIGUSR1) == 0 && sigprocmask(SIG_BLOCK, &cue, NULL) == 0);
    pthread_t thread = start(cancel_on_cue, NULL);
    take(&parked, 1);
    module_open();
    join(thread);
    return verdict();
}
#endif
