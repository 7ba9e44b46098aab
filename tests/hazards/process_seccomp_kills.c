/* The program inherits a filter that, like systemd's, kills it for an unusual call. */
#include "surroundings.h"

int main(int argc, char **argv)
{
    if (argc == 1) {
        filter_install((int[]){FILTER_UNUSUAL_CALLS, -1}, SECCOMP_RET_KILL_PROCESS,
                       SECCOMP_RET_ALLOW);
        start_again(argv);
    }
    churn_with_roots(table_new());
    return verdict();
}
