/* GENC_RECLAIM=never keeps even a hidden block from a site that leaks. */
/* env: GENC_RECLAIM=never GENC_COLLECT_EVERY=2M */
/* skip-modes: untracked sliced */
#include "hidden.h"

static slot hidden[VICTIMS];

int main(void)
{
    for (int i = 0; i < VICTIMS; i++) {
        hidden[i] = veil(block_new(BLOCK, (uintptr_t)&hidden[i]));
        leak(BLOCK, MB / 10);
    }
    hidden_check(hidden, VICTIMS);
    return verdict();
}
