/* The only pointers carry a tag in their top 16 bits, as with NaN boxing. */
#include "hazard.h"

static const uint64_t tags[] = {0x7ff8, 0x7ffc, 0xfff9, 0xffff, 0x0001, 0x8000};

int main(void)
{
    volatile uint64_t *boxed = calloc(VICTIMS, sizeof *boxed);
    EXPECT(boxed);
    warm_up(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        boxed[i] = (uintptr_t)victim_new(BLOCK, i) | tags[i % COUNT(tags)] << 48;
    leak_hard(BLOCK);
    for (int i = 0; i < VICTIMS; i++)
        victim_check((void *)(boxed[i] << 16 >> 16), BLOCK, i);
    return verdict();
}
