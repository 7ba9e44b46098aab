/* Captures the calling thread's stack as a node of the call tree.
 *
 * Successive stacks of a thread mostly share their outer frames. So the last stack is saved, with
 * every word that its walk depended on. A new walk goes only as far as a frame of the last one;
 * from there on, comparing those words proves the rest equal, at about a cycle a frame. */
#pragma once

#include "gc/observe/record/calltree.h"

enum { CAPTURE_WALK_MAX = 2 * STACK_DEPTH_MAX, CAPTURE_SAVED_MAX = 2 * CAPTURE_WALK_MAX };

struct capture_word {
    const uintptr_t *address;
    uintptr_t value;
};

struct capture_saved {
    struct frame frame;
    struct branch stack;
    struct capture_word *words_end; /* the words before this lead from here to the outermost */
    bool needs_bp;                  /* this frame or an outer one is found through this bp */
};

struct capture_walked {
    struct frame frame;
    struct call call;
    struct frame_sources sources;
};

/* One thread's, used by one call at a time. All zero is ready. */
struct capture {
    uint32_t epoch;
    uint32_t saved_count;
    bool is_partial; /* the outermost saved frame has callers */
    struct frame_pages pages;
    struct capture_saved saved[1 + CAPTURE_SAVED_MAX]; /* outermost first, from 1 */
    struct capture_word words[3 * CAPTURE_SAVED_MAX];
    struct capture_walked walked[CAPTURE_WALK_MAX];
};

/* The stack from `frame` outwards. Its innermost `depth` frames, at most STACK_DEPTH_MAX, are
 * right; it may go on with those of an earlier stack. Needs under 1 KiB of stack. */
uint32_t capture_stack(struct capture *capture, const struct frame *frame, uint32_t depth);

/* Innermost first, so that each word is one that a walk would read too. Returns the word that
 * changed, or NULL. */
GENC_INLINE const struct capture_word *capture_first_change(const struct capture_word *start,
                                                            const struct capture_word *end)
{
#pragma GCC unroll 4
    while (end != start) {
        end--;
        if (GENC_UNLIKELY(*end->address != end->value))
            return end;
    }
    return NULL;
}

/* Where the words start that prove the innermost `depth` frames of a saved stack. */
GENC_INLINE const struct capture_word *
capture_proof(const struct capture *capture, const struct capture_saved *saved, uint32_t depth)
{
    return saved > capture->saved + depth ? (saved - depth)->words_end : capture->words;
}
