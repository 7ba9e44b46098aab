/* Calls that tune Boehm's own machinery. A setting is remembered for its getter, and that is all.
 */
#include "libgc/layer.h"

enum { BOEHM_VERSION = 8 << 16 | 2 << 8 | 2, TIME_UNLIMITED = 999999 };

#define VARIABLE(type, name, value)                                                                \
    EXPORT type GC_##name = value;                                                                 \
    ACCESSORS(type, name, GC_##name)

#define SETTING(type, name, value)                                                                 \
    static type name = value;                                                                      \
    ACCESSORS(type, name, name)

#define CONSTANT(type, name, parameters, value)                                                    \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        return value;                                                                              \
    }

#define NOTHING(name, parameters)                                                                  \
    EXPORT void name parameters                                                                    \
    {                                                                                              \
    }

EXPORT int GC_parallel, GC_use_entire_heap;

/* clang-format off */
VARIABLE(int, dont_expand, 0)
VARIABLE(int, dont_precollect, 0)
VARIABLE(int, full_freq, 19)
VARIABLE(int, java_finalization, 1) /* what a finalizer's block leads to is always kept */
VARIABLE(int, no_dls, 0)            /* static data is always scanned */
VARIABLE(GC_word, free_space_divisor, 3)
VARIABLE(GC_word, max_retries, 0)
VARIABLE(unsigned long, time_limit, TIME_UNLIMITED)
SETTING(int, force_unmap_on_gcollect, 0)
SETTING(int, manual_vdb_allowed, 0)
SETTING(int, max_prior_attempts, 1)
SETTING(int, rate, 10)
SETTING(size_t, min_bytes_allocd, 1)
SETTING(GC_word, allocd_bytes_per_finalizer, 10000)
SETTING(GC_on_thread_event_proc, on_thread_event, NULL)

CONSTANT(unsigned, GC_get_version, (void), BOEHM_VERSION)
CONSTANT(int, GC_get_parallel, (void), GC_parallel)
CONSTANT(int, GC_is_incremental_mode, (void), 0)
CONSTANT(int, GC_incremental_protection_needs, (void), 0)
CONSTANT(int, GC_is_tmp_root, (UNUSED void *pointer), 0)

NOTHING(GC_deinit, (void))
NOTHING(GC_noop1, (UNUSED GC_word word))
NOTHING(GC_register_describe_type_fn, (UNUSED int kind, UNUSED void (*describe)(void *, char *)))

/* genc decides when to be incremental, and learns of writes from the kernel. */
NOTHING(GC_enable_incremental, (void))
NOTHING(GC_start_incremental_collection, (void))
NOTHING(GC_change_stubborn, (UNUSED const void *block))
NOTHING(GC_end_stubborn_change, (UNUSED const void *block))
NOTHING(GC_debug_change_stubborn, (UNUSED const void *block))
NOTHING(GC_debug_end_stubborn_change, (UNUSED const void *block))

/* Every pointer into a block keeps it. */
NOTHING(GC_register_displacement, (UNUSED size_t offset))
NOTHING(GC_debug_register_displacement, (UNUSED size_t offset))

/* genc handles threads, their stacks and forks unasked. */
NOTHING(GC_allow_register_threads, (void))
NOTHING(GC_start_mark_threads, (void))
NOTHING(GC_set_markers_count, (UNUSED unsigned count))
NOTHING(GC_register_altstack, (UNUSED void *stack, UNUSED GC_word size, UNUSED void *alternate,
                               UNUSED GC_word alternate_size))
NOTHING(GC_set_handle_fork, (UNUSED int mode))
NOTHING(GC_atfork_prepare, (void))
NOTHING(GC_atfork_parent, (void))
NOTHING(GC_atfork_child, (void))
/* clang-format on */

static unsigned long time_limit_ns;

EXPORT void GC_set_time_limit_tv(struct GC_timeval_s limit)
{
    GC_time_limit = limit.tv_ms;
    time_limit_ns = limit.tv_nsec;
}

EXPORT struct GC_timeval_s GC_get_time_limit_tv(void)
{
    return (struct GC_timeval_s){GC_time_limit, time_limit_ns};
}
