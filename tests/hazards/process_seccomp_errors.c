/* The program inherits a filter that, like Docker's, makes unusual calls fail. */
#include "surroundings.h"

int main(int argc, char **argv)
{
    if (argc == 1) {
        filter_install((int[]){FILTER_UNUSUAL_CALLS, SYS_clone3, -1}, SECCOMP_RET_ERRNO | ENOSYS,
                       SECCOMP_RET_ALLOW);
        start_again(argv);
    }
    churn_with_roots(table_new());
    return verdict();
}
