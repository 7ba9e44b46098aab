/* The only pointers are on makecontext stacks that came from malloc, and on the suspended
 * main stack. Leaking happens first on the main stack and then on a coroutine's. */
#include "hazard.h"
#include <ucontext.h>

enum { STACK = 128 * 1024 };
static ucontext_t scheduler, contexts[16];

static void coroutine(int index)
{
    slot local[FEW];
    victims_make(local, FEW);
    scrub();
    EXPECT(swapcontext(&contexts[index], &scheduler) == 0);
    if (index == 0)
        leak(BLOCK, LEAK_BYTES / 2);
    victims_check(local, FEW);
}

static OPAQUE void launch(int index)
{
    ucontext_t *context = &contexts[index];
    EXPECT(getcontext(context) == 0);
    context->uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    context->uc_link = &scheduler;
    makecontext(context, (void (*)(void))coroutine, 1, index);
    EXPECT(swapcontext(&scheduler, context) == 0);
}

int main(void)
{
    slot local[FEW];
    warm_up(BLOCK);
    victims_make(local, FEW);
    for (int i = 0; i < COUNT(contexts); i++)
        launch(i);
    leak(BLOCK, LEAK_BYTES / 2);
    for (int i = 0; i < COUNT(contexts); i++)
        EXPECT(swapcontext(&scheduler, &contexts[i]) == 0);
    victims_check(local, FEW);
    return verdict();
}
