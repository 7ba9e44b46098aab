/* The only pointers carry a tag in their low bits. */
#include "hazard.h"

int main(void)
{
    volatile uintptr_t *tagged = calloc(VICTIMS, sizeof *tagged);
    EXPECT(tagged);
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        tagged[i] = (uintptr_t)victim_new(BLOCK, i) | (1 + i % 7);
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        victim_check((void *)(tagged[i] & ~(uintptr_t)7), BLOCK, i);
    return verdict();
}
