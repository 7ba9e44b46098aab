/* The only pointers are the data of epolls in descriptor tables that are each thread's own. */
#include "epoll.h"

#include <sched.h>

static void *watch_apart(void *unused)
{
    EXPECT(unshare(CLONE_FILES) == 0);
    int epoll = epoll_with_victims();
    park();
    epoll_check(epoll);
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    leak_while_parked(watch_apart);
    return verdict();
}
