/* A call whose pointer only the kernel reads must fail with EFAULT, and not crash in a wrapper. */
/* skip-modes: untracked */
#include "surroundings.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#define EXPECT_FAULT(call) EXPECT((errno = 0, (call) == -1 && errno == EFAULT))

static void pass_to_waits(void *bad)
{
    const struct timespec none = {0};
    int ends[2], epoll = epoll_create1(0);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    void *volatile same = bad;
    EXPECT_FAULT(nanosleep(bad, same));
    EXPECT_FAULT(syscall(SYS_nanosleep, bad, bad));
    EXPECT(clock_nanosleep(CLOCK_MONOTONIC, 0, bad, same) == EFAULT);
    EXPECT_FAULT(recvmsg(ends[0], bad, MSG_WAITALL));
    EXPECT_FAULT(recvmmsg(ends[0], &(struct mmsghdr){0}, 1, 0, bad));
    EXPECT_FAULT(ppoll(NULL, 0, &none, bad));
    EXPECT_FAULT(pselect(0, NULL, NULL, NULL, &none, bad));
    EXPECT_FAULT(epoll_pwait(epoll, &(struct epoll_event){0}, 1, 0, bad));
    EXPECT_FAULT(sigsuspend(bad));
    EXPECT_FAULT(sigtimedwait(bad, NULL, &none));
    EXPECT_FAULT(syscall(SYS_rt_sigsuspend, bad, sizeof(uint64_t)));
    EXPECT(signalfd(-1, bad, 0) == -1);
}

static void pass_to_others(void *bad)
{
    EXPECT_FAULT(sigaltstack(bad, NULL));
    EXPECT_FAULT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, bad));
    EXPECT_FAULT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, bad}));
}

int main(void)
{
    size_t page = (size_t)getpagesize();
    char *pages = map_private(2 * page);
    EXPECT(mprotect(pages + page, page, PROT_NONE) == 0);
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    void *const bad[] = {(void *)8, pages + page, pages + page - 4, (void *)-8L};
    for (int i = 0; i < COUNT(bad); i++) {
        pass_to_waits(bad[i]);
        pass_to_others(bad[i]);
    }
    return verdict();
}
