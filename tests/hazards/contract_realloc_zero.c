/* realloc(p, 0) must free the block and return NULL, as programs written for glibc expect. */
#include "hazard.h"

int main(void)
{
    void *(*volatile resize)(void *, size_t) = realloc;
    slot *stale = calloc(LEAK_BYTES / 4096, sizeof *stale); /* only a real free can reclaim them */
    EXPECT(stale);
    for (size_t i = 0; i < LEAK_BYTES / 4096; i++) {
        stale[i] = block_new(4096, i);
        EXPECT(resize(stale[i], 0) == NULL);
    }
    return verdict();
}
