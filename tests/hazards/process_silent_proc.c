/* Like gVisor's, this /proc lists no epoll entries and no timers. Victims in a timer must survive
 * while leaks are reclaimed, and those in an epoll at the cost of keeping the leaks. */
#include "epoll.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

static void link_entries(const char *folder)
{
    const char *names[] = {"maps", "smaps", "pagemap", "status", "fd", "task"};
    for (int i = 0; i < COUNT(names); i++) {
        char path[64];
        char target[64];
        snprintf(path, sizeof path, "/proc/%s/%s", folder, names[i]);
        snprintf(target, sizeof target, "/proc/real/%s/%s", folder, names[i]);
        EXPECT(symlink(target, path) == 0);
    }
}

static void make_empty(const char *path)
{
    EXPECT(close(open(path, O_CREAT, 0400)) == 0);
}

static void replace_proc(void)
{
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
        fail(SKIPPED, "mounting takes privileges");
    EXPECT(mount("none", "/proc", "tmpfs", 0, NULL) == 0 && mkdir("/proc/real", 0700) == 0);
    EXPECT(mount("proc", "/proc/real", "proc", 0, NULL) == 0);
    EXPECT(mkdir("/proc/self", 0700) == 0 && mkdir("/proc/thread-self", 0700) == 0);
    EXPECT(mkdir("/proc/thread-self/fdinfo", 0700) == 0);
    link_entries("self");
    link_entries("thread-self");
    make_empty("/proc/self/timers");
    for (int i = 0; i < 2 * FEW; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", i);
        make_empty(path);
    }
}

static OPAQUE timer_t timer_with_victim(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = SIGUSR1,
                             .sigev_value.sival_ptr = victim_new(BLOCK, 1)};
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    return timer;
}

int main(void)
{
    sigset_t set;
    siginfo_t info;
    EXPECT(sigemptyset(&set) == 0 && sigaddset(&set, SIGUSR1) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    replace_proc();
    warm_up(BLOCK);
    timer_t timer = timer_with_victim();
    leak_hard(BLOCK);
    EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    EXPECT(sigwaitinfo(&set, &info) == SIGUSR1);
    victim_check(info.si_value.sival_ptr, BLOCK, 1);
    verdict();

    int epoll = epoll_with_victims();
    scrub();
    leak(BLOCK, 128 * MB);
    epoll_check(epoll);
    return verdict_within(0);
}
