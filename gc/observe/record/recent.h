/* A thread's recent stacks, each with the words that prove it. Most allocations repeat one, and
 * then cost one look-up and those comparisons.
 *
 * Stacks are found by their innermost frame. Where several share it, the word at which one fails
 * to match picks the place of the next to try.
 *
 * A function that calls itself from two places makes a new stack nearly every time. Once those
 * calls are folded, a loose entry leaves them out and accepts any return into that function. */
#pragma once

#include "gc/observe/record/capture.h"

enum {
    RECENT_SHIFT = 11,
    RECENT_WORDS = 1 << 15,
    RECENT_TRIES = 5,
    RECENT_SPAN_SHIFT = 48,
    RECENT_FAILURES_MAX = 200, /* after which a stack that no longer occurs gives up its place */
};

struct recent_stack {
    _Alignas(64) struct frame frame;
    uintptr_t bp_mask; /* 0 if the stack does not depend on bp */
    const struct capture_word *words, *words_end;
    bool is_loose; /* its values have a span of addresses above RECENT_SPAN_SHIFT */
    uint32_t node;
    uint16_t site;     /* the caller's to fill; 0 in a new entry */
    uint16_t failures; /* how often it was tried in vain since it last matched */
};

/* All zero is empty. */
struct recent {
    uint32_t epoch;
    uint32_t bypasses_left; /* while recursion makes too many stacks to remember */
    uint32_t lookups, misses;
    uint32_t bypass_length;
    uint32_t word_count;
    struct recent_stack unlisted;
    struct recent_stack stacks[1 << RECENT_SHIFT];
    struct capture_word words[RECENT_WORDS];
    struct capture capture;
};

/* For a new process or thread. Its first stacks are not remembered, because touching the table's
 * pages costs more than a short life would save. */
void recent_start_cold(struct recent *recent);

/* Captures the stack from `unlisted.frame` outwards, and remembers it at `place` unless that is
 * NULL. */
struct recent_stack *recent_capture(struct recent *recent, struct recent_stack *place);

GENC_INLINE const struct capture_word *recent_first_change(const struct recent_stack *stack)
{
    if (GENC_LIKELY(!stack->is_loose))
        return capture_first_change(stack->words, stack->words_end);
    for (const struct capture_word *word = stack->words_end; word-- != stack->words;) {
        uintptr_t start = word->value % ((uintptr_t)1 << RECENT_SPAN_SHIFT);
        if (GENC_UNLIKELY(*word->address - start > word->value >> RECENT_SPAN_SHIFT))
            return word;
    }
    return NULL;
}

GENC_INLINE struct recent_stack *recent_miss(struct recent *recent, struct frame frame,
                                             struct recent_stack *place)
{
    recent->unlisted.frame = frame;
    return recent_capture(recent, place);
}

/* The stack from `frame` outwards, to the depth of GENC_STACK_DEPTH. Valid until the next call. */
GENC_INLINE struct recent_stack *recent_find(struct recent *recent, struct frame frame)
{
    if (GENC_UNLIKELY(recent->bypasses_left | (recent->epoch ^ GENC_LOAD(calltree.epoch))))
        return recent_miss(recent, frame, NULL);
    recent->lookups++;
    uint64_t hash = (frame.sp << 24) + frame.pc;
    for (unsigned tries = 1;; tries++) {
        hash *= HASH_MAP_MULTIPLIER;
        struct recent_stack *stack = &recent->stacks[hash >> (64 - RECENT_SHIFT)];
        if (GENC_LIKELY(stack->frame.pc == frame.pc && stack->frame.sp == frame.sp &&
                        !((stack->frame.bp ^ frame.bp) & stack->bp_mask))) {
            const struct capture_word *changed = recent_first_change(stack);
            if (GENC_LIKELY(!changed)) {
                if (GENC_UNLIKELY(stack->failures)) /* After a fork, a store copies the page. */
                    stack->failures = 0;
                return stack;
            }
            hash += *changed->address;
        } else {
            hash += frame.bp & stack->bp_mask;
        }
        if (!stack->words || ++stack->failures > RECENT_FAILURES_MAX || tries == RECENT_TRIES)
            return recent_miss(recent, frame, stack);
    }
}
