/* Hashing for the tables of maps and layouts. */
#pragma once

#include <stdint.h>

/* All the bits of a word affect the top bits of its hash. */
static inline uint64_t hash_word(uint64_t word)
{
    return (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
}
