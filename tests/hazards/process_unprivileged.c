/* Like a server's worker, the program drops its privileges before it ever collects, which locks
 * its page map. Untouched memory must still be skipped, and epoll data found. */
#include "surroundings.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

static OPAQUE void watch(int epoll)
{
    struct epoll_event event = {EPOLLOUT, {.ptr = victim_new(BLOCK, 1)}};
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
    explicit_bzero(&event, sizeof event);
}

int main(void)
{
    EXPECT(geteuid() != 0 || setuid(65534) == 0 || errno == EINVAL);
    EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
    struct table *table = table_new();
    int epoll = epoll_create1(0);
    watch(epoll);
    churn_with_roots(table);
    struct epoll_event event;
    EXPECT(epoll_wait(epoll, &event, 1, -1) == 1);
    victim_check(event.data.ptr, BLOCK, 1);
    return verdict();
}
