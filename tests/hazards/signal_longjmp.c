/* A time-out in the old style: the handler jumps out of a blocking call, again and again, while
 * another thread leaks. The waits that follow must be undisturbed. */
/* env: GENC_COLLECT_EVERY=4M */
/* skip-modes: verify untracked */
#include "hazard.h"

#include <poll.h>
#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf timed_out;
static int ends[2];

static void jump(int number)
{
    siglongjmp(timed_out, number);
}

static OPAQUE void block_until_alarm(int round)
{
    if (sigsetjmp(timed_out, 1))
        return;
    EXPECT(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 3000}}, NULL) == 0);
    long result = round % 3 == 0   ? sleep(1000)
                  : round % 3 == 1 ? read(ends[0], &(char){0}, 1)
                                   : poll(NULL, 0, 1000000);
    fail(BEHAVIOUR, "round %d returned %ld", round, result);
}

int main(void)
{
    slot local[FEW];
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    EXPECT(pipe(ends) == 0 && signal(SIGALRM, jump) != SIG_ERR);
    warm_up(BLOCK);
    victims_make(local, FEW);
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    pthread_t thread = start(leaker, NULL);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (int round = 0; leaking(); round++) {
        block_until_alarm(round);
        long begin = now_ms();
        EXPECT(usleep(3000) == 0 && now_ms() - begin >= 3);
    }
    join(thread);
    victims_check(local, FEW);
    return verdict();
}
