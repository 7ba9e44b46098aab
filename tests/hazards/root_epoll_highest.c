/* Epoll data holds the only pointers. The epoll is the highest of many descriptors, and a lower
 * number is free. */
#include "hazard.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

static int epoll, events[FEW];

static OPAQUE void watch(int i)
{
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = victim_new(BLOCK, i)}};
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, events[i], &event) == 0);
}

int main(void)
{
    closefrom(3);
    int spare = -1;
    for (int i = 0; i < 30; i++)
        EXPECT((spare = open("/dev/null", O_RDONLY)) >= 0);
    for (int i = 0; i < FEW; i++)
        EXPECT((events[i] = eventfd(0, 0)) >= 0);
    EXPECT((epoll = epoll_create1(0)) >= 0 && close(spare) == 0);
    for (int i = 0; i < FEW; i++)
        watch(i);
    leak_hard(BLOCK);
    for (int i = 0; i < FEW; i++) {
        struct epoll_event event;
        EXPECT(eventfd_write(events[i], 1) == 0 && epoll_wait(epoll, &event, 1, -1) == 1);
        victim_check(event.data.ptr, BLOCK, i);
    }
    return verdict();
}
