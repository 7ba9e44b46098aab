/* The only pointers are the threads' GS bases, which no signal frame holds. */
#include "hazard.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

static OPAQUE void set_base(void)
{
    EXPECT(syscall(SYS_arch_prctl, ARCH_SET_GS, victim_new(BLOCK, 1)) == 0);
}

static void check_base(void)
{
    void *base = NULL;
    EXPECT(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0);
    victim_check(base, BLOCK, 1);
}

static void *hold_base(void *unused)
{
    set_base();
    park();
    check_base();
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    set_base();
    leak_while_parked(hold_base);
    check_base();
    return verdict();
}
