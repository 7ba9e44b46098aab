/* A makecontext stack is a local array of an outer frame. While it runs, live frames holding
 * the only pointers lie below the stack pointer, inside the main stack. */
#include "hazard.h"
#include <ucontext.h>

static ucontext_t caller, callee;

static void coroutine(void)
{
    slot local[FEW];
    victims_make(local, FEW);
    leak_hard(BLOCK);
    victims_check(local, FEW);
}

static OPAQUE void inner(void)
{
    slot local[VICTIMS];
    victims_make(local, VICTIMS);
    EXPECT(swapcontext(&caller, &callee) == 0);
    victims_check(local, VICTIMS);
}

int main(void)
{
    char stack[256 * 1024];
    warm_up(BLOCK);
    EXPECT(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, coroutine, 0);
    inner();
    return verdict();
}
