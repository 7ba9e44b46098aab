/* The userfaultfd comes from its system call. */
#include "userfault.h"

#include <sys/syscall.h>

static int open_by_call(void)
{
    enum { USER_MODE_ONLY = 1 };
    return (int)syscall(SYS_userfaultfd, O_NONBLOCK | USER_MODE_ONLY);
}

int main(void)
{
    return leak_beside_userfault(open_by_call);
}
