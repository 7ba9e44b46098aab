#include "base/raw_clone.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/valgrind.h"

#include <linux/futex.h>
#include <sys/wait.h>

bool raw_clone_start(struct raw_clone *child, int flags, void *stack_end, int (*work)(void *),
                     void *argument)
{
    *child = (struct raw_clone){.id = -1, .flags = flags};
    bool is_fatal = flags & CLONE_THREAD && flags != RAW_CLONE_THREAD && valgrind_is_running();
    if (!is_fatal && !sys_is_vetoed(SYS_clone, flags))
        child->id = clone(work, stack_end, flags, argument, &child->running, NULL, &child->running);
    return child->id > 0;
}

/* It still counts as a thread for a moment after `running` is zeroed. */
bool raw_clone_is_gone(const struct raw_clone *child)
{
    GENC_ASSERT(child->id > 0 && child->flags & CLONE_THREAD);
    return !__atomic_load_n(&child->running, __ATOMIC_ACQUIRE) &&
           sys_call(SYS_tgkill, sys_call(SYS_getpid), child->id, 0) != 0;
}

int raw_clone_join(struct raw_clone *child)
{
    if (child->flags & CLONE_THREAD) {
        while (!raw_clone_is_gone(child))
            if (sys_call(SYS_futex, &child->running, FUTEX_WAIT, child->id) < 0)
                sys_call(SYS_sched_yield);
        return -1;
    }
    int status = 0;
    long ended = -EINTR;
    while (ended == -EINTR)
        ended = sys_call(SYS_wait4, child->id, &status, __WALL, NULL);
    return ended == child->id && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
