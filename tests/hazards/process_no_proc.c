/* The program starts without /proc. Victims must survive; memory need not stay bounded. */
#include "surroundings.h"

#include <sched.h>
#include <sys/mount.h>

int main(int argc, char **argv)
{
    if (argc == 1) {
        if ((unshare(CLONE_NEWNS) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) ||
            mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
            mount("none", "/proc", "tmpfs", 0, NULL) != 0)
            fail(SKIPPED, "a private mount is not permitted");
        start_again(argv);
    }
    EXPECT(access("/proc/self", F_OK) == -1);
    churn_with_roots(table_new());
    return verdict_within(0);
}
