/* A leak of tiny blocks that each own a big one is charged for what it keeps. */
#include "hazard.h"

#define OWNED_BYTES (MB / 8)

static OPAQUE void lose_owner(void)
{
    slot *owner = malloc(sizeof *owner);
    EXPECT(owner);
    *owner = block_new(OWNED_BYTES, 0);
}

int main(void)
{
    for (size_t done = 0; done < 2 * LEAK_BYTES; done += OWNED_BYTES)
        lose_owner();
    return verdict();
}
