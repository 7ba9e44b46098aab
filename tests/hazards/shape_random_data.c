/* Compressed or encrypted data is full of values that look like tagged pointers into large blocks.
 * It must not keep them. */
/* skip-modes: disguise portable verify */
/* env: GENC_RECLAIM=eager GENC_MIN_HEAP=256M */
#include "chance.h"
#include "hazard.h"

#include <malloc.h>

#define NOISE_WORDS (MB / 2)

static uint64_t *volatile noise;

int main(void)
{
    /* As many chance hits as a gigabyte of noise would have. */
    noise = malloc(NOISE_WORDS * sizeof *noise);
    for (size_t i = 0; i < NOISE_WORDS; i++) {
        uint64_t tag = (1 + random_below(UINT16_MAX)) << 48;
        noise[i] = i % 512 ? random_next() : tag | ((uintptr_t)noise + random_below(256 * MB));
    }
    size_t least = SIZE_MAX;
    for (int i = 0; i < 400; i++) {
        slot lost = malloc(MB);
        EXPECT(lost);
        size_t used = mallinfo2().uordblks;
        least = i > 100 && used < least ? used : least;
    }
    EXPECT(bound_off || least < 32 * MB);
    return verdict_within(0);
}
