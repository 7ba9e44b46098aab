/* After collection began, the program allows itself only the calls that it makes under glibc.
 * Victims must survive; memory need not stay bounded. */
#include "surroundings.h"

static slot global[VICTIMS];

int main(void)
{
    warm_up(BLOCK);
    victims_make(global, VICTIMS);
    filter_install(
        (int[]){SYS_write, SYS_brk, SYS_mmap, SYS_munmap, SYS_getrusage, SYS_exit_group, -1},
        SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    scrub();
    leak(BLOCK, 100 * MB);
    victims_check(global, VICTIMS);
    return verdict_within(0);
}
