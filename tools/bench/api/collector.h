/* The calls that the paired workloads make. Each is built once for genc and once for Boehm. */
#pragma once

#ifdef BENCH_BOEHM
#include "boehm.h"
#else
#include <genc.h>

typedef const genc_layout *collector_layout;
typedef genc_ref collector_weak;

#define collector_malloc genc_malloc
#define collector_malloc_atomic genc_malloc_atomic
#define collector_layout_new genc_layout_new
#define collector_malloc_typed(bytes, layout) genc_malloc_typed(layout)
#define collector_weak_new(target) genc_weak_new(target, NULL)
#define collector_weak_get genc_ref_get
#define collector_finalize(block, run) genc_finalize(block, run, NULL)

/* A full cycle, and the finalizers that it makes due. */
static inline void collector_collect(void)
{
    genc_collect();
    genc_finalizers_wait();
}
#endif
