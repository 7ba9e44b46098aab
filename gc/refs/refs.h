/* The API's part in the collector. It joins at its first use, so other programs pay nothing. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

GENC_SHARED bool refs_is_started;

bool refs_start_slow(void);

/* Before any watch, object or layout is made. False, with errno set, if memory is short. */
static inline bool refs_start(void)
{
    return GENC_LIKELY(__atomic_load_n(&refs_is_started, __ATOMIC_ACQUIRE)) || refs_start_slow();
}
