/* Manual malloc, for programs that were written for Boehm's collector: cycles neither scan nor
 * reclaim malloc blocks. The two go together, since what such a block points to is not marked.
 * Leak checks scan them all the same. */
#pragma once

#include "gc/heap/word.h"

/* How many sites after SITE_ATOMIC are not scanned either: none, or all. */
GENC_SHARED unsigned manual_site_count;

/* Collector's lock held, before the API has made any block. For good. */
static inline void manual_malloc_begin(void)
{
    manual_site_count = SITE_COUNT - SITE_MALLOC;
}

static inline bool manual_malloc_is_on(void)
{
    return manual_site_count;
}

/* Whether such a block stays until it is freed, marked or not. */
static inline bool site_is_manual(unsigned site)
{
    return site - SITE_MALLOC < manual_site_count;
}

/* Whether cycles leave such a block unscanned. */
GENC_INLINE bool site_is_opaque(unsigned site)
{
    return site - SITE_ATOMIC <= manual_site_count;
}
