/* What the programs under test share. A comment of the form "line: NAME" marks a line that a test
 * expects in a report. */
#pragma once

#include <stdlib.h>
#include <string.h>

/* Keeps a function, with its name and its frame, through any optimisation. */
#define SEPARATE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

/* Makes the compiler believe that the block is used. */
static inline void *escape(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

/* Overwrites what earlier calls left on the stack, which no checker can tell from live pointers. */
static SEPARATE __attribute__((unused)) void scrub(void)
{
    char area[16384];
    escape(memset(area, 0, sizeof area));
}
