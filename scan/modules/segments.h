/* The loaded modules' data and TLS segments, as libelf reads them; without it there are none.
 * Modules are found among the mappings, since a stopped thread may hold the loader's lock.
 * World stopped, with probes armed. */
#pragma once

#include "base/array.h"
#include "base/range.h"
#include "scan/modules/imprecision.h"

/* Data and bss. */
struct data_segment {
    struct range range;
    uintptr_t module_start;
};

struct segments {
    struct ARRAY(struct data_segment) data; /* in address order */
    size_t tls_bytes;   /* a bound on what the modules keep below each thread pointer */
    uint64_t signature; /* changes when a module comes or goes */
};

/* Begins each search for roots. */
void segments_refresh(void);
const struct segments *segments_get(void);
