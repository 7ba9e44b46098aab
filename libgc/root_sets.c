#include "libgc/root_sets.h"

#include "libgc/messages.h"

#include <stdlib.h>

/* Under genc_lock. */
static struct root_set {
    char *start, *end;
} * sets;
static size_t set_count, set_capacity;

/* Boehm's pushes the threads' stacks, which genc finds itself. Programs chain to it. */
static void push_nothing(void)
{
}

EXPORT GC_push_other_roots_proc GC_push_other_roots = push_nothing;
ACCESSORS(GC_push_other_roots_proc, push_other_roots, GC_push_other_roots)

EXPORT void GC_push_all(void *start, void *end)
{
    if (start < end)
        genc_trace_range(start, (size_t)((char *)end - (char *)start));
}

EXPORT void GC_push_all_eager(void *start, void *end)
{
    GC_push_all(start, end);
}

EXPORT void GC_push_conditional(void *start, void *end, UNUSED int all)
{
    GC_push_all(start, end);
}

EXPORT void GC_push_finalizer_structures(void)
{
}

/* Scanning the block too can only keep more. Between cycles a mark has no effect. */
EXPORT void GC_set_mark_bit(const void *block)
{
    genc_trace(block);
}

void root_sets_trace(void)
{
    for (size_t i = 0; i < set_count; i++)
        GC_push_all(sets[i].start, sets[i].end);
    if (GC_push_other_roots)
        GC_push_other_roots();
}

EXPORT void GC_add_roots(void *start, void *end)
{
    genc_lock();
    size_t index = 0;
    while (index < set_count && sets[index].start != start)
        index++;
    if (index == set_capacity) {
        set_capacity = 2 * set_capacity + 16;
        sets = reallocarray(sets, set_capacity, sizeof *sets);
        if (!sets)
            messages_stop(__func__, "out of memory");
    }
    if (index == set_count || sets[index].end < (char *)end)
        sets[index] = (struct root_set){start, end};
    set_count += index == set_count;
    genc_unlock();
}

EXPORT void GC_remove_roots(void *start, void *end)
{
    genc_lock();
    for (size_t i = set_count; i-- > 0;)
        if (sets[i].start >= (char *)start && sets[i].end <= (char *)end)
            sets[i] = sets[--set_count];
    genc_unlock();
}

/* Static data stays a root. */
EXPORT void GC_clear_roots(void)
{
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
}

/* A range that cannot be excluded is scanned, which only keeps more. */
EXPORT void GC_exclude_static_roots(void *start, void *end)
{
    genc_roots_exclude(start, (size_t)((char *)end - (char *)start));
}

EXPORT void GC_clear_exclusion_table(void)
{
    genc_roots_include((void *)1, PTRDIFF_MAX);
}

EXPORT void GC_register_has_static_roots_callback(UNUSED int (*filter)(const char *, void *,
                                                                       size_t))
{
}
