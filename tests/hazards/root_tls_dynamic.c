/* The only pointers are in the TLS of a library that was loaded late, in several threads. */
#ifdef MODULE
static __thread void *volatile in_tls[4096];

void *tls_slots(void)
{
    return (void *)in_tls;
}
#else
#include "hazard.h"

static void *(*tls_slots)(void);

static void *worker(void *unused)
{
    victims_make(tls_slots(), FEW);
    park();
    victims_check(tls_slots(), FEW);
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    tls_slots = (void *(*)(void))module_symbol(module_open(), "tls_slots");
    victims_make(tls_slots(), FEW);
    leak_while_parked(worker);
    victims_check(tls_slots(), FEW);
    return verdict();
}
#endif
