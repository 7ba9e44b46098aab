/* What the heap holds of the process's memory. */
#pragma once

#include <stddef.h>

struct heap_usage {
    size_t resident_bytes; /* the sum of the next three */
    size_t block_bytes;    /* blocks, without the untouched pages of large ones */
    size_t cache_bytes;    /* slots in threads' caches */
    size_t free_bytes;     /* other free memory that is resident */
    size_t table_bytes;    /* side words and the tables of units, on top of the above */
};

/* Takes no lock, so the figures are approximate while other threads run; safe in a signal handler.
 * Where mincore may not be called, pages count as resident unless they have been returned. */
struct heap_usage heap_usage(void);
