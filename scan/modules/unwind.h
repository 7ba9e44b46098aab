/* Walking a stopped thread's stack with libunwind. World stopped, after segments_refresh. */
#pragma once

#include "base/range.h"

#include <ucontext.h>

enum { EVIDENCE_WORDS = 93 };

/* Every register and stack word that a walk read. While they stay the same, so does its result. */
struct evidence {
    size_t count; /* may exceed EVIDENCE_WORDS, and then proves nothing */
    struct {
        uintptr_t address, value;
    } words[EVIDENCE_WORDS];
};

enum walk_end { WALK_LOST, WALK_AT_START, WALK_AT_CLONE, WALK_AT_TARGET };

/* A walk follows unwind tables only, never a guess, and only upwards within `stack`. */
struct walk {
    const ucontext_t *context;
    struct range stack;
    size_t frame_limit;
    bool crosses_signals;
    uintptr_t target;          /* if not 0, the walk ends at the frame that holds this address */
    struct evidence *evidence; /* may be NULL */

    enum walk_end end;
    uintptr_t pc; /* in the last frame */
};

/* One without a limit or a target that gets lost counts as a loss of precision. */
void unwind_walk(struct walk *walk);

/* Whether `address` is where a thread's function returns to, in clone. */
bool unwind_is_thread_exit(uintptr_t address);
