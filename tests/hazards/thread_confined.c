/* Threads confine themselves with seccomp. One may not call sendto, yet its large write to a socket
 * must be whole. Then one may not return from a signal handler, so it must get no signal. */
/* skip-modes: verify untracked minor sliced */
#include "surroundings.h"

#include <sys/socket.h>

static int ends[2];

static void *write_whole(void *unused)
{
    void *data = block_new(MB, 0);
    filter_install((int[]){SYS_sendto, SYS_ppoll, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    give(&parked, 1);
    EXPECT(write(ends[1], data, MB) == MB);
    return unused;
}

static void *hold_without_handlers(void *unused)
{
    filter_install((int[]){SYS_rt_sigreturn, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    return holder(unused);
}

int main(void)
{
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pthread_t thread = start(write_whole, NULL);
    take(&parked, 1);
    leak_hard(BLOCK);
    void *received = malloc(MB);
    EXPECT(recv(ends[0], received, MB, MSG_WAITALL) == MB);
    check(received, MB, 0);
    free(received);
    join(thread);
    EXPECT(verdict() == 0);

    thread = start(hold_without_handlers, NULL);
    take(&parked, 1);
    leak(BLOCK, 64 * MB);
    give(&released, 1);
    join(thread);
    return verdict_within(0);
}
