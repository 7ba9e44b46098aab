/* Saved registers and stack switching. Each CPU implements this in its own folder. */
#pragma once

#include "base/range.h"

#include <sys/types.h>
#include <ucontext.h>

struct stopped_thread {
    pid_t tid;
    uintptr_t thread_pointer;  /* the TLS base */
    uintptr_t other_base;      /* of the segment that programs may use as they like */
    const ucontext_t *context; /* where the program was; for the caller, its world_enter call */
    struct range registers[2]; /* the saved general and vector registers; a range may be empty */
    struct range own_frames;   /* genc's handler on the program's stack: not a root; may be empty */
};

/* Saves the caller's live registers in `context` and runs `work` on the stack that ends at
 * `stack_end`. Afterwards the scratch registers, vector ones included, are zero. */
void context_run(ucontext_t *context, void *stack_end, void (*work)(void *), void *argument);

/* Zeroes the scratch registers, vector ones included. */
void context_clear_scratch(void);

/* Describes the calling thread, whose registers context_run or the kernel saved in `context`.
 * `frames_start` is the lowest address that a signal handler uses, or 0 outside one. */
void context_describe(struct stopped_thread *thread, pid_t tid, const ucontext_t *context,
                      uintptr_t frames_start);
