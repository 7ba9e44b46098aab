/* A hidden table holds the only pointers to blocks from a site that leaks. It gets more of them
 * while it is waiting in the quarantine, and later when it is held. */
#include "hidden.h"

enum { PARTS = 16 };

static slot table;

static OPAQUE void visit(int part, void (*action)(slot *, int))
{
    action((slot *)veil(table) + (size_t)part * FEW, FEW);
}

int main(void)
{
    warm_up(BLOCK);
    table = veil(calloc((size_t)PARTS * FEW, sizeof(slot)));
    for (int part = 0; part < PARTS; part++) {
        visit(part, victims_make);
        scrub();
        leak(BLOCK, 10 * MB);
    }
    leak_hard(BLOCK);
    for (int part = 0; part < PARTS; part++)
        visit(part, victims_check);
    return verdict();
}
