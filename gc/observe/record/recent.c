#include "gc/observe/record/recent.h"

#include "base/options.h"

/* A miss costs several times what a hit saves. */
enum { MISSES_PER_REVIEW = 256, LOOKUPS_PER_MISS = 4, BYPASS_MIN = 1 << 10, BYPASS_MAX = 1 << 18 };

static void forget(struct recent *recent)
{
    for (size_t i = 0; recent->word_count && i < GENC_COUNT(recent->stacks); i++)
        if (recent->stacks[i].words)
            recent->stacks[i] = (struct recent_stack){0};
    recent->word_count = 0;
}

void recent_start_cold(struct recent *recent)
{
    recent->bypasses_left = BYPASS_MIN;
}

static void review(struct recent *recent)
{
    if (recent->lookups >= MISSES_PER_REVIEW * LOOKUPS_PER_MISS)
        recent->bypass_length = 0;
    else
        recent->bypass_length = GENC_MIN(2 * recent->bypass_length + BYPASS_MIN, BYPASS_MAX);
    recent->bypasses_left = recent->bypass_length;
    recent->lookups = recent->misses = 0;
}

/* `words` are the entry's copy of those that end at `top`. */
static void loosen(struct recent_stack *stack, struct capture_word *words,
                   const struct capture_saved *top, uint32_t frame_count)
{
    struct capture_word *end = words + (stack->words_end - stack->words);
    for (const struct capture_word *word = words; word < end; word++)
        if (word->value >> RECENT_SPAN_SHIFT)
            return;
    struct branch branch = {STACK_EMPTY, 0};
    for (const struct capture_saved *saved = top - (frame_count - 1); saved <= top; saved++) {
        uint32_t call = calltree_call(saved->frame.pc).number;
        struct range function =
            saved < top ? calltree_folded_function(call, saved[1].frame.pc) : (struct range){0};
        if (!range_bytes(function) || range_bytes(function) >> (64 - RECENT_SPAN_SHIFT)) {
            branch = calltree_child(branch, call);
            continue;
        }
        for (struct capture_word *word = end - (top->words_end - saved->words_end);
             word < end - (top->words_end - saved[1].words_end); word++)
            if (word->value == saved->frame.pc)
                word->value = (function.start + 1) | (range_bytes(function) - 1)
                                                         << RECENT_SPAN_SHIFT;
        stack->is_loose = true;
    }
    if (stack->is_loose)
        stack->node = branch.node;
}

static GENC_NOINLINE void remember(struct recent *recent, struct recent_stack *place, uint32_t node,
                                   uint32_t depth)
{
    const struct capture *capture = &recent->capture;
    const struct capture_saved *top = capture->saved + capture->saved_count;
    const struct capture_word *words = capture_proof(capture, top, depth);
    size_t count = (size_t)(top->words_end - words);
    if (recent->word_count + count >= RECENT_WORDS)
        forget(recent);
    struct capture_word *copy = recent->words + recent->word_count;
    recent->word_count += (uint32_t)GENC_MAX(count, 1);
    memcpy(copy, words, count * sizeof *words);
    *place = (struct recent_stack){.frame = top->frame,
                                   .bp_mask = top->needs_bp ? UINTPTR_MAX : 0,
                                   .words = copy,
                                   .words_end = copy + count,
                                   .node = node};
    if (top->stack.depth < capture->saved_count)
        loosen(place, copy, top, GENC_MIN(capture->saved_count, depth));
    if (++recent->misses == MISSES_PER_REVIEW)
        review(recent);
}

struct recent_stack *recent_capture(struct recent *recent, struct recent_stack *place)
{
    uint32_t epoch = GENC_LOAD(calltree.epoch);
    if (GENC_UNLIKELY(recent->epoch != epoch)) {
        recent->epoch = epoch;
        forget(recent);
    }
    uint32_t depth = (uint32_t)options.stack_depth;
    uint32_t node = capture_stack(&recent->capture, &recent->unlisted.frame, depth);
    if (place) {
        remember(recent, place, node, depth);
        return place;
    }
    recent->bypasses_left -= recent->bypasses_left > 0;
    recent->unlisted.node = node;
    recent->unlisted.site = 0;
    return &recent->unlisted;
}
