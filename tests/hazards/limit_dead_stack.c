/* Frames that have returned are full of pointers to leaked blocks, in the main thread and in
 * another. Memory stays bounded only if dead stack is not a root. */
#include "hazard.h"

enum { SIZE = 64 * 1024, LEAKS = LEAK_BYTES / SIZE, UNTOUCHED = 16384 };

/* Each call writes one slot, far below anything that its caller will use. */
static OPAQUE void bury(void *block, int index)
{
    slot frame[LEAKS + UNTOUCHED];
    frame[index] = block;
    (void)frame;
}

static void *leak_into_dead_stack(void *unused)
{
    for (int i = 0; i < LEAKS; i++)
        bury(block_new(SIZE, i), i);
    return unused;
}

int main(void)
{
    leak_into_dead_stack(NULL);
    join(start(leak_into_dead_stack, NULL));
    return verdict();
}
