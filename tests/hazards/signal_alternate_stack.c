/* One thread is stopped while its handler runs on an alternate stack of the classic size. Then
 * another sets a stack that is too small for any signal, which it never expects to get. */
/* skip-modes: verify untracked */
#include "hazard.h"

#include <sys/auxv.h>

enum { PAGE = 4096 };

static void set_guarded_stack(size_t size)
{
    char *pages = map_private(PAGE + size);
    EXPECT(mprotect(pages, PAGE, PROT_NONE) == 0);
    if (sigaltstack(&(stack_t){.ss_sp = pages + PAGE, .ss_size = size}, NULL) != 0)
        fail(SKIPPED, "a signal stack of %zu bytes is refused", size);
}

static void wait_in_handler(int number)
{
    (void)number;
    give(&parked, 1);
    take(&released, 1);
}

static void *on_classic_stack(void *unused)
{
    slot local[FEW];
    victims_make(local, FEW);
    scrub();
    set_guarded_stack(getauxval(AT_MINSIGSTKSZ) > PAGE ? (size_t)SIGSTKSZ : 2 * PAGE);
    EXPECT(raise(SIGUSR1) == 0);
    victims_check(local, FEW);
    return unused;
}

static void *with_tiny_stack(void *unused)
{
    set_guarded_stack(PAGE / 2);
    return holder(unused);
}

int main(void)
{
    struct sigaction action = {.sa_handler = wait_in_handler, .sa_flags = SA_ONSTACK};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0);
    warm_up(BLOCK);
    leak_while_parked(on_classic_stack);
    leak_while_parked(with_tiny_stack);
    return verdict();
}
