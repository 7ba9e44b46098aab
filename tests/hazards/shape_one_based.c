/* The only pointers are one element before the start, as for 1-based arrays of double. */
#include "hazard.h"

static volatile uintptr_t bases[VICTIMS];

int main(void)
{
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        bases[i] = (uintptr_t)victim_new(BLOCK, i) - sizeof(double);
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        victim_check((void *)(bases[i] + sizeof(double)), BLOCK, i);
    return verdict();
}
