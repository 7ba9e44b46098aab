/* A hidden structure that grows slowly looks like a leak, but a far smaller one than the real leak
 * beside it. */
#include "hidden.h"

enum { ROUNDS = LEAK_BYTES / MB };

static slot runs[ROUNDS][FEW];

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        hidden_make(runs[round], FEW);
        scrub();
        leak(BLOCK, MB);
    }
    hidden_check(runs[0], ROUNDS * FEW);
    return verdict();
}
