/* Calls that cannot be honoured. Each stops the program, with a message that names it. */
#include "libgc/messages.h"

#include <pthread.h>

static const char problem[] = "not supported by genc's libgc";

#define REFUSED(type, name, parameters)                                                            \
    EXPORT type name parameters                                                                    \
    {                                                                                              \
        messages_stop(#name, problem);                                                             \
    }

/* A setting that may only be off. */
#define REFUSED_SETTING(type, name)                                                                \
    EXPORT void GC_set_##name(type value)                                                          \
    {                                                                                              \
        if (value)                                                                                 \
            messages_stop(__func__, problem);                                                      \
    }                                                                                              \
    EXPORT type GC_get_##name(void)                                                                \
    {                                                                                              \
        return 0;                                                                                  \
    }

/* clang-format off */
REFUSED_SETTING(int, pages_executable)
REFUSED_SETTING(GC_toggleref_func, toggleref_func)
REFUSED_SETTING(GC_await_finalize_proc, await_finalize_proc)

REFUSED(int, GC_is_marked, (UNUSED const void *block))
REFUSED(void, GC_clear_mark_bit, (UNUSED const void *block))
REFUSED(void, GC_enumerate_reachable_objects_inner,
        (UNUSED void (*visit)(void *, size_t, void *), UNUSED void *data))
REFUSED(void, GC_register_disclaim_proc,
        (UNUSED int kind, UNUSED int (*disclaim)(void *), UNUSED int marks_all))
REFUSED(void, GC_stop_world_external, (void))
REFUSED(void, GC_start_world_external, (void))
REFUSED(void, GC_suspend_thread, (UNUSED pthread_t thread))
REFUSED(void, GC_resume_thread, (UNUSED pthread_t thread))
REFUSED(void, GC_dump_regions, (void))
REFUSED(void, GC_dump_finalization, (void))
REFUSED(void, GC_print_free_list, (UNUSED int kind, UNUSED size_t granules))
/* clang-format on */

/* Without a toggle function, which is refused, Boehm does nothing either. */
EXPORT int GC_toggleref_add(UNUSED void *block, UNUSED int is_strong)
{
    return GC_SUCCESS;
}

EXPORT int GC_is_thread_suspended(UNUSED pthread_t thread)
{
    return 0;
}
