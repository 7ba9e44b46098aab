/* The only pointers are in the kernel, as the epoll_data.ptr of registered descriptors. */
#include "hazard.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

static OPAQUE int watch(int epoll, int id)
{
    int fd = eventfd(0, 0);
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = victim_new(BLOCK, id)}};
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
    return fd;
}

int main(void)
{
    int fds[200], epoll = epoll_create1(0);
    warm_up(BLOCK);
    for (int i = 0; i < COUNT(fds); i++)
        fds[i] = watch(epoll, i);
    leak_hard(BLOCK);
    for (int i = 0; i < COUNT(fds); i++) {
        struct epoll_event event;
        EXPECT(eventfd_write(fds[i], 1) == 0);
        EXPECT(epoll_wait(epoll, &event, 1, -1) == 1);
        victim_check(event.data.ptr, BLOCK, i);
    }
    return verdict();
}
