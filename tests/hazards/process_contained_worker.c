/* A worker under an inherited seccomp filter, as in a container, drops root beside shared memory.
 */
#include "hazard.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
    if (geteuid())
        return SKIPPED;
    if (argc == 1) {
        struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
        EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
        EXPECT(execl(argv[0], argv[0], "contained", NULL) == 0);
    }
    slot *slots = map(128 * MB, MAP_SHARED | MAP_ANONYMOUS, -1);
    EXPECT(setgid(65534) == 0 && setuid(65534) == 0);
    victims_make(slots, VICTIMS);
    leak_hard(BLOCK);
    victims_check(slots, VICTIMS);
    return verdict();
}
