/* An epoll whose data are the only pointers to victims. */
#pragma once

#include "hazard.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

static OPAQUE int epoll_with_victims(void)
{
    int epoll = epoll_create1(0);
    for (int i = 0; i < FEW; i++) {
        struct epoll_event event = {EPOLLOUT, {.ptr = victim_new(BLOCK, i)}};
        EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
    }
    return epoll;
}

static OPAQUE void epoll_check(int epoll)
{
    struct epoll_event events[FEW];
    EXPECT(epoll_wait(epoll, events, FEW, 0) == FEW);
    for (int i = 0; i < FEW; i++)
        victim_check(events[i].data.ptr, BLOCK, i);
}
