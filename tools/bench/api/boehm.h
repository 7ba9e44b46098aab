/* The calls that the paired workloads make, in terms of Boehm's API at its fastest. */
#pragma once

#define GC_THREADS
#include <gc.h>
#include <gc/gc_typed.h>

typedef GC_descr collector_layout;
typedef void *collector_weak;

__attribute__((constructor)) static void collector_start(void)
{
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_start_mark_threads();
}

static inline void *collector_malloc(size_t bytes)
{
    return GC_malloc(bytes);
}

static inline void *collector_malloc_atomic(size_t bytes)
{
    return GC_malloc_atomic(bytes);
}

static inline collector_layout collector_layout_new(size_t bytes, const size_t *offsets,
                                                    size_t count)
{
    GC_word bitmap = 0;
    for (size_t i = 0; i < count; i++)
        bitmap |= (GC_word)1 << (offsets[i] / sizeof bitmap);
    return GC_make_descriptor(&bitmap, bytes / sizeof bitmap);
}

static inline void *collector_malloc_typed(size_t bytes, collector_layout layout)
{
    return GC_malloc_explicitly_typed(bytes, layout);
}

static inline collector_weak *collector_weak_new(void *target)
{
    collector_weak *weak = GC_malloc_atomic(sizeof *weak);
    if (!weak)
        return NULL;
    *weak = target;
    return GC_general_register_disappearing_link(weak, target) == GC_SUCCESS ? weak : NULL;
}

/* With a second thread, this would need the allocation lock. */
static inline void *collector_weak_get(collector_weak *weak)
{
    return *weak;
}

static inline int collector_finalize(void *block, void (*run)(void *block, void *data))
{
    GC_register_finalizer_no_order(block, run, NULL, NULL, NULL);
    return 0;
}

static inline void collector_collect(void)
{
    GC_gcollect();
    GC_invoke_finalizers();
}
