/* A leak that keeps changing its size class stays bounded, and spares a hidden structure. */
#include "hidden.h"

static slot hidden[VICTIMS];

int main(void)
{
    hidden_make(hidden, VICTIMS);
    scrub();
    for (size_t size = 64; size < 2 * MB; size *= 2)
        leak(size, 48 * MB);
    hidden_check(hidden, VICTIMS);
    return verdict();
}
