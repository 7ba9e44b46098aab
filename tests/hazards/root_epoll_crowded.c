/* Among hundreds of descriptors, an epoll with pending edge-triggered events takes over the number
 * of a closed one. The only pointers are its data, and none of its events may be consumed. */
#include "hazard.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

static OPAQUE void watch(int epoll, int id)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.ptr = victim_new(BLOCK, id)}};
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(1, 0), &event) == 0);
}

int main(void)
{
    int last = 0;
    for (int i = 0; i < 800; i++)
        EXPECT((last = dup(STDERR_FILENO)) >= 0);
    warm_up(BLOCK);
    EXPECT(close(last) == 0);
    int epoll = epoll_create1(0);
    for (int i = 0; i < FEW; i++)
        watch(epoll, i);
    leak_hard(BLOCK);
    struct epoll_event events[FEW];
    EXPECT(epoll_wait(epoll, events, FEW, 0) == FEW);
    for (int i = 0; i < FEW; i++)
        victim_check(events[i].data.ptr, BLOCK, i);
    return verdict();
}
