/* The API's part in the collector. It joins at its first use, so other programs pay nothing. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

GENC_SHARED bool refs_is_started;

bool refs_start_slow(void);

/* Before any watch, object or layout is made. False, with errno set, if memory is short. */
static inline bool refs_start(void)
{
    return GENC_LIKELY(__atomic_load_n(&refs_is_started, __ATOMIC_ACQUIRE)) || refs_start_slow();
}

/* Set errno, and return -1 or NULL. */
GENC_COLD int refs_fail(int error);
GENC_COLD void *refs_fail_null(int error);

/* All the bits of a word affect the top bits of its hash. */
static inline uint64_t hash_word(uint64_t word)
{
    return (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
}
