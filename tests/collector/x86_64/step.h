/* Single-stepping: between STEP_ON and STEP_OFF, each instruction raises SIGTRAP. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdlib.h>

/* The flags are pushed below the red zone. `pointer` is in a register at the time. */
#define CHANGE_FLAGS(change, pointer)                                                              \
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; " change ", (%%rsp); popfq;"                 \
                     "lea 128(%%rsp), %%rsp"                                                       \
                     : "+r"(pointer)                                                               \
                     :                                                                             \
                     : "memory", "cc")
#define STEP_ON(pointer) CHANGE_FLAGS("orq $0x100", pointer)
#define STEP_OFF(pointer) CHANGE_FLAGS("andq $~0x100", pointer)

/* One call site, so that it is known by the time that it is stepped. */
__attribute__((unused)) static GENC_NOINLINE void *traced_malloc(size_t bytes, bool stepped)
{
    void *block = NULL;
    if (stepped)
        STEP_ON(block);
    __asm__ volatile("" : "+r"(bytes));
    block = malloc(bytes);
    STEP_OFF(block);
    return block;
}
