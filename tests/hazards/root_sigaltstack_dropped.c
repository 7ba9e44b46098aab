/* The only pointers are in the kernel, as the addresses of alternate signal stacks. */
#include "hazard.h"

enum { STACK = 65536 };

static OPAQUE void install(void)
{
    stack_t alternate = {.ss_sp = victim_new(STACK, gettid()), .ss_size = STACK};
    EXPECT(sigaltstack(&alternate, NULL) == 0);
    explicit_bzero(&alternate, sizeof alternate);
}

/* A stop may have run on the stack's upper end. */
static OPAQUE void check_installed(void)
{
    stack_t alternate;
    EXPECT(sigaltstack(NULL, &alternate) == 0);
    victim_check(alternate.ss_sp, BLOCK, gettid());
}

static void *worker(void *unused)
{
    install();
    park();
    check_installed();
    return unused;
}

int main(void)
{
    warm_up(STACK);
    install();
    pthread_t thread = start(worker, NULL);
    take(&parked, 1);
    leak_hard(STACK);
    give(&released, 1);
    join(thread);
    check_installed();
    return verdict();
}
