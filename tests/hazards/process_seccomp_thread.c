/* One thread forbids itself to map memory. The others must still be able to allocate. */
#include "surroundings.h"

static void *confined(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    filter_install((int[]){SYS_mmap, SYS_openat, -1}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    park();
    victims_check(local, FEW);
    return unused;
}

int main(void)
{
    pthread_t thread = start(confined, NULL);
    take(&parked, 1);
    leak_hard(BLOCK);
    give(&released, 1);
    join(thread);
    return verdict();
}
