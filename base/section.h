/* Sections: stretches of code that must not be abandoned, because they hold a lock or leave a
 * thread's own state half changed. If a signal handler interrupts one and jumps out, the section is
 * finished before the jump is made (scan/stop/escape.h). So a section never waits for the program.
 * Sections nest. Not for a raw clone, which shares its parent's TLS. */
#pragma once

#include "base/compiler.h"
#include "base/cpu.h"

enum { SECTION_PLACES = 8, SECTION_STACK_BYTES = 1024 };

GENC_SHARED GENC_THREAD_LOCAL struct sections {
    unsigned depth;
    unsigned hook_depth; /* `hook` runs when the depth falls below this */
    void (*hook)(void);
    /* By depth, in a ring: the stack pointer on entry, or 0 if the section is past finishing.
     * Negated, since these are roots and a coroutine's stack may be a block. */
    uintptr_t places[SECTION_PLACES];
} sections_here;

GENC_INLINE void section_enter(void)
{
    unsigned depth = sections_here.depth;
    /* A section that overflows the stack cannot be finished, so the overflow comes first. */
    if (!depth)
        cpu_touch_stack(SECTION_STACK_BYTES);
    uintptr_t *place = &sections_here.places[depth % SECTION_PLACES];
    uintptr_t negated = -cpu_stack_pointer();
    *place = negated;
    GENC_ORDER();
    sections_here.depth = depth + 1;
    GENC_ORDER();
    *place = negated; /* A handler's own section may have come between. */
    GENC_ORDER();
}

/* May not return. */
GENC_INLINE void section_leave(void)
{
    GENC_ORDER();
    unsigned depth = --sections_here.depth;
    GENC_ORDER();
    if (GENC_UNLIKELY(depth < sections_here.hook_depth))
        sections_here.hook();
}
