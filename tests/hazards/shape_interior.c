/* The only pointers are into the interior of small and large blocks, up to the last byte. */
#include "hazard.h"

static char *volatile small[VICTIMS], *volatile large[16];

static size_t large_offset(int i)
{
    return (i + 1) * (MB / COUNT(large)) - 1;
}

int main(void)
{
    warm_up(BLOCK);
    warm_up(MB);
    for (int i = 0; i < VICTIMS; i++)
        small[i] = (char *)victim_new(BLOCK, i) + i % BLOCK;
    for (int i = 0; i < COUNT(large); i++)
        large[i] = (char *)victim_new(MB, i) + large_offset(i);
    leak_hard(BLOCK);
    leak_hard(MB);
    for (int i = 0; i < VICTIMS; i++)
        victim_check(small[i] - i % BLOCK, BLOCK, i);
    for (int i = 0; i < COUNT(large); i++)
        victim_check(large[i] - large_offset(i), MB, i);
    return verdict();
}
