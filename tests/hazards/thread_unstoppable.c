/* A thread blocks every signal behind libc's back, with the only pointers on its stack. Nothing
 * may be lost meanwhile, and collection must start again when it has gone. */
/* skip-modes: verify untracked minor */
#include "hazard.h"

#include <sys/syscall.h>

static void *deaf_holder(void *unused)
{
    EXPECT(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, NULL, 8) == 0);
    return holder(unused);
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t thread = start(deaf_holder, NULL);
    take(&parked, 1);
    scrub();
    leak(BLOCK, 64 * MB);
    give(&released, 1);
    join(thread);
    leak_while_parked(holder);
    return verdict_within(300);
}
