/* Seeded random numbers, so that a failure repeats. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(void)
{
    static uint64_t state = 0x2545f4914f6cdd1dU;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static inline size_t random_below(size_t limit)
{
    return (size_t)(random_next() >> 11) % limit;
}
