/* A hidden structure grows past the quarantine's budget beside a leak. It is kept, because the
 * program frees some of its blocks now and then. */
#include "hidden.h"

enum { ROUNDS = 192, RUN = MB / 4 / BLOCK };

static slot runs[ROUNDS][RUN];

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        hidden_make(runs[round], RUN);
        slot *oldish = runs[round / 4] + round;
        hidden_check(oldish, 1);
        free(veil(*oldish));
        hidden_make(oldish, 1);
        scrub();
        leak(BLOCK, 2 * MB);
    }
    hidden_check(runs[0], ROUNDS * RUN);
    return verdict();
}
