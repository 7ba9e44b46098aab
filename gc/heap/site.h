/* Numbers the program's calls to malloc. Numbers are given out in turn, so the first 250 call sites
 * differ unless their addresses are equal in the low 14 bits. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { SITE_TABLE_SIZE = 1 << 14 };

GENC_SHARED uint8_t site_fast_table[SITE_TABLE_SIZE];

/* For the fast path: 0 if the caller is new, or while every allocation takes the slow path. */
GENC_INLINE unsigned site_cached(uintptr_t caller)
{
    return site_fast_table[caller % SITE_TABLE_SIZE];
}

unsigned site_of(uintptr_t caller);

/* From now on, site_cached is always 0. */
void site_disable_fast_path(void);
