/* The loaded programs and libraries. They are found among the mappings, since a stopped thread may
 * hold the loader's lock, and read with libelf; without it there are none.
 * World stopped, after memory_prepare. */
#pragma once

#include "base/range.h"

struct binary {
    struct range range;
    struct range data;      /* data and bss */
    uintptr_t unwind_index; /* .eh_frame_hdr, or 0 */
};

struct binaries {
    const struct binary *all; /* in address order */
    size_t count;
    size_t tls_bytes;   /* a bound on what they keep below each thread pointer */
    uint64_t signature; /* changes when the list does */
};

/* Brings the list up to date. */
void binaries_refresh(void);

const struct binaries *binaries_get(void);
const struct binary *binaries_find(uintptr_t address);
