/* An event that is cleared by looking at it still waits in the program's epoll after cycles. */
#include "hazard.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/mount.h>

int main(void)
{
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
        return SKIPPED;
    for (int i = 0; i < 100; i++)
        EXPECT(open("/dev/null", O_RDONLY) >= 0);
    int mounts = open("/proc/self/mountinfo", O_RDONLY), epoll = epoll_create1(0);
    struct epoll_event event = {EPOLLPRI, {0}};
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, mounts, &event) == 0);
    EXPECT(mount("none", ".", "tmpfs", 0, NULL) == 0);
    leak_hard(BLOCK);
    EXPECT(epoll_wait(epoll, &event, 1, 200) == 1);
    return verdict();
}
