/* The only pointers are on pages of malloc blocks that the program has since protected. It also
 * loses blocks with protected pages, whose memory must be usable when it is handed out again. */
#include "protect.h"

static OPAQUE void lose_protected(size_t size)
{
    for (int way = 0; way < WAYS; way++)
        protect(aligned_alloc(PAGE, size), way);
}

int main(void)
{
    warm_up(BLOCK);
    for (size_t size = 2 * (size_t)PAGE; size <= MB; size *= 2)
        lose_protected(size);
    char *regions[] = {aligned_alloc(PAGE, 2 * (size_t)WAYS * PAGE), aligned_alloc(PAGE, 8 * MB)};
    leak_while_protected(regions, COUNT(regions));
    for (size_t size = 2 * (size_t)PAGE; size <= MB; size *= 2)
        for (int i = 0; i < 2 * WAYS; i++)
            explicit_bzero(aligned_alloc(PAGE, size), size);
    return verdict();
}
