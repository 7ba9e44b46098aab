#include "gc/observe/record/capture.h"

GENC_INLINE struct capture_word *depend_on(struct capture_word *end, uintptr_t address)
{
    *end = (struct capture_word){(const uintptr_t *)address, *(const uintptr_t *)address};
    return end + 1;
}

/* Saves the frames walked before `end`, inside `outer`, and returns the innermost. */
GENC_INLINE struct capture_saved *save(struct capture *capture, struct capture_saved *outer,
                                       const struct capture_walked *end)
{
    struct branch stack = outer->stack;
    struct capture_word *words = outer->words_end;
    bool needs_bp = outer->needs_bp;
    while (end-- != capture->walked) {
        if (needs_bp && end->sources.bp) {
            words = depend_on(words, end->sources.bp);
            needs_bp = false;
        }
        if (GENC_LIKELY(end->sources.pc))
            words = depend_on(words, end->sources.pc);
        if (GENC_UNLIKELY(end->sources.sp))
            words = depend_on(words, end->sources.sp);
        needs_bp |= frame_rule_reads_bp(end->call.rule);
        stack = calltree_child(stack, end->call.number);
        *++outer = (struct capture_saved){end->frame, stack, words, needs_bp};
    }
    return outer;
}

/* Frames beyond the innermost `depth` were not compared, and folding may have brought them near. */
static GENC_NOINLINE uint32_t without_unproven(const struct capture_saved *top, uint32_t depth)
{
    const struct capture_saved *edge = top - (depth - 1);
    if (top->stack.depth - edge->stack.depth == depth - 1)
        return top->stack.node;
    uint32_t lowest = top->stack.depth;
    for (; edge < top; edge++)
        lowest = GENC_MIN(lowest, edge->stack.depth);
    return calltree_cut(top->stack, top->stack.depth - lowest + 1);
}

/* Whether the stack from `frame` outwards is the saved one from `*candidate`, which is first moved
 * out to that frame's place. After a change it is left beyond the word that changed. */
GENC_INLINE bool joins(struct capture *capture, struct capture_saved **candidate,
                       struct frame frame, uint32_t depth)
{
    struct capture_saved *saved = *candidate;
    while (saved->frame.sp < frame.sp)
        saved--;
    *candidate = saved;
    if (saved->frame.sp != frame.sp || saved->frame.pc != frame.pc ||
        (saved->needs_bp && saved->frame.bp != frame.bp))
        return false;
    if (GENC_UNLIKELY(capture->is_partial) && saved <= capture->saved + depth)
        return false;
    const struct capture_word *changed =
        capture_first_change(capture_proof(capture, saved, depth), saved->words_end);
    if (GENC_LIKELY(!changed))
        return true;
    while (saved->words_end > changed)
        saved--;
    *candidate = saved;
    return false;
}

uint32_t capture_stack(struct capture *capture, const struct frame *start, uint32_t depth)
{
    uint32_t epoch = GENC_LOAD(calltree.epoch);
    if (GENC_UNLIKELY(capture->epoch != epoch ||
                      capture->saved_count - 1 >= CAPTURE_SAVED_MAX - CAPTURE_WALK_MAX)) {
        capture->epoch = epoch;
        capture->saved_count = 0;
        capture->saved[0] =
            (struct capture_saved){.frame.sp = UINTPTR_MAX, .words_end = capture->words};
    }
    struct frame frame = *start;
    struct capture_saved *outer = capture->saved + capture->saved_count;
    struct capture_walked *walked = capture->walked;
    /* Walking twice as far as needed lets a deep recursion return a long way before the next. */
    const struct capture_walked *limit = walked + 2 * (size_t)depth;
    while (!joins(capture, &outer, frame, depth)) {
        struct call call = calltree_call(frame.pc);
        walked->frame = frame;
        walked->call = call;
        bool stepped = frame_step(&frame, call.rule, &capture->pages, &walked->sources);
        if (GENC_UNLIKELY(++walked == limit || !stepped)) {
            walked[-1].sources = (struct frame_sources){0};
            capture->is_partial = stepped;
            outer = capture->saved;
            break;
        }
    }
    const struct capture_saved *top = save(capture, outer, walked);
    capture->saved_count = (uint32_t)(top - capture->saved);
    return GENC_LIKELY(capture->saved_count <= depth) ? top->stack.node
                                                      : without_unproven(top, depth);
}
