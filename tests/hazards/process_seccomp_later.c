/* After collection began, the program installs a filter that kills it for an unusual call. */
#include "surroundings.h"

int main(void)
{
    struct table *table = table_new();
    filter_install((int[]){FILTER_UNUSUAL_CALLS, SYS_ioctl, SYS_prctl, SYS_statfs, -1},
                   SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    churn_with_roots(table);
    return verdict();
}
