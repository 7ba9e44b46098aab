/* Threads wait with signal sets that were filled by memset, and so hold glibc's private signals.
 * They must neither block a stop nor receive one. */
/* skip-modes: verify untracked */
#include "hazard.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

static sigset_t all;

static int by_sigwaitinfo(void)
{
    return sigwaitinfo(&all, NULL);
}

static int by_syscall(void)
{
    return (int)syscall(SYS_rt_sigtimedwait, &all, NULL, NULL, 8);
}

static int by_signalfd(void)
{
    struct signalfd_siginfo info;
    return read(signalfd(-1, &all, 0), &info, sizeof info) > 0 ? (int)info.ssi_signo : -1;
}

static int by_ppoll(void)
{
    struct pollfd pending = {signalfd(-1, &all, 0), POLLIN, 0};
    return ppoll(&pending, 1, NULL, &all) == 1 ? by_sigwaitinfo() : -1;
}

static volatile sig_atomic_t taken_in_handler;

static void wait_in_handler(int number)
{
    (void)number;
    taken_in_handler = by_sigwaitinfo();
}

static int by_handler(void)
{
    sigset_t rest = all;
    sigdelset(&rest, SIGUSR2);
    EXPECT(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = wait_in_handler, .sa_mask = all},
                     NULL) == 0);
    EXPECT(raise(SIGUSR2) == 0 && sigsuspend(&rest) == -1);
    return taken_in_handler;
}

static int (*ways[])(void) = {by_sigwaitinfo, by_syscall, by_signalfd, by_ppoll, by_handler};

static void *wait_for_signal(void *way)
{
    slot local[FEW];
    victims_make(local, FEW);
    scrub();
    give(&parked, 1);
    EXPECT(ways[(intptr_t)way]() == SIGUSR1);
    victims_check(local, FEW);
    return NULL;
}

int main(void)
{
    pthread_t threads[COUNT(ways)];
    memset(&all, 0xff, sizeof all);
    EXPECT(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    warm_up(BLOCK);
    for (intptr_t i = 0; i < COUNT(ways); i++)
        threads[i] = start(wait_for_signal, (void *)i);
    take(&parked, COUNT(ways));
    leak_hard(BLOCK);
    for (int i = 0; i < COUNT(ways); i++) {
        EXPECT(pthread_kill(threads[i], SIGUSR1) == 0);
        join(threads[i]);
    }
    return verdict();
}
