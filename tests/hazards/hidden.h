/* For programs that hide pointers from every scan. */
#pragma once

#include "hazard.h"

/* Its own inverse. */
static OPAQUE void *veil(const void *pointer)
{
    return scramble(pointer);
}

/* Ids come from the slots' addresses, as in victims_make. */
static OPAQUE void hidden_make(slot *slots, int count)
{
    for (int i = 0; i < count; i++)
        slots[i] = veil(hidden_new((uintptr_t)&slots[i]));
}

static OPAQUE void hidden_check(slot *slots, int count)
{
    for (int i = 0; i < count; i++)
        check(veil(slots[i]), BLOCK, (uintptr_t)&slots[i]);
}
