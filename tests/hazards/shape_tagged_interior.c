/* Each pointer has a counter in its top 16 bits, and points to a member deep inside its block. */
#include "hazard.h"

enum { MEMBER = 200 };

static volatile uint64_t links[VICTIMS];

static OPAQUE void make(void)
{
    for (uint64_t i = 0; i < VICTIMS; i++)
        links[i] = ((uintptr_t)victim_new(BLOCK, i) + MEMBER) | (i + 1) << 48;
}

int main(void)
{
    warm_up(BLOCK);
    make();
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        victim_check((char *)(links[i] << 16 >> 16) - MEMBER, BLOCK, i);
    return verdict();
}
