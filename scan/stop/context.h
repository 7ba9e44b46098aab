/* Saved registers and stack switching. Each CPU implements this in its own folder. */
#pragma once

#include "scan/stop/world.h"

/* Saves the caller's live registers in `context` and runs `work` on the stack that ends at
 * `stack_end`. Afterwards the scratch registers, vector ones included, are zero. */
void context_run(ucontext_t *context, void *stack_end, void (*work)(void *), void *argument);

/* Zeroes the scratch registers, vector ones included. */
void context_clear_scratch(void);

/* Where the kernel saved the floating-point and vector registers; empty if it did not. */
struct range context_vector_area(const ucontext_t *context);

/* Describes the calling thread, whose registers context_run or the kernel saved in `context`.
 * `frames_start` is the lowest address that a signal handler uses, or 0 outside one. */
void context_describe(struct stopped_thread *thread, const ucontext_t *context,
                      uintptr_t frames_start);
