/* Which part of a thread's stack is dead. World stopped, after segments_refresh. */
#pragma once

#include "scan/os/mappings.h"
#include "scan/stop/world.h"

struct stack {
    struct range live; /* from the red zone to the end of the stack, or else of its mapping */
    struct range dead; /* just below; may be empty */
};

/* Once per visit of the roots, before stacks_measure. */
void stacks_prepare(size_t thread_count);

/* A coroutine's or a signal handler's stack can be a local array, with live frames below it. So
 * the rest is dead only if the frames lead, always upwards, to the start of the thread.
 * Unless `precise`, a long walk is given up, and so is one that meets a signal frame. */
struct stack stacks_measure(const struct stopped_thread *thread, bool precise);

/* All of the stack that the thread started on, wherever it is now. */
struct range stacks_own(const struct stopped_thread *thread);

/* If a stack that glibc made ends in `mapping` where `stack` starts, sets `stack` to it and returns
 * its thread pointer; otherwise 0. */
uintptr_t stacks_next_down(const struct mapping *mapping, struct range *stack);

/* The part of such a stack that holds the frames of a thread that has ended, and its TLS too once
 * it is joined or detached. May be empty. */
struct range stacks_ended_frames(struct range stack, uintptr_t thread_pointer);

/* Where such a thread's argument and result are left once it is joined or detached, or empty. */
struct range stacks_ended_descriptor(uintptr_t thread_pointer);

/* After or during a visit of the roots. An address in the code of the function whose frame holds
 * `address`, or 0. */
uintptr_t stacks_frame_at(const struct stopped_thread *thread, uintptr_t address);
