/* Starting the layer, and what it does around cycles. */
#pragma once

#include "libgc/layer.h"

/* Set before the start, and when a cycle has queued finalizers. */
INTERNAL bool cycles_need_attention;

/* genc adds a byte to each request, for a pointer past the end. This is 1 if the program has turned
 * off interior pointers, and so wants none. */
INTERNAL size_t cycles_unwanted_bytes;

void cycles_attend(void);

/* Before each allocation. May run finalizers. */
static inline void cycles_poll(void)
{
    if (UNLIKELY(__atomic_load_n(&cycles_need_attention, __ATOMIC_ACQUIRE)))
        cycles_attend();
}

EXPORT void GC_init(void);
EXPORT int GC_invoke_finalizers(void);
