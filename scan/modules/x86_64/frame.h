/* The x86-64 side of scan/modules/frame.h. */
#pragma once

#include "base/compiler.h"
#include "base/range.h"

#include <ucontext.h>

/* The frame of whoever called the function that this expands in. */
#define FRAME_OF_CALLER()                                                                          \
    ((struct frame){(uintptr_t)__builtin_return_address(0),                                        \
                    (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uintptr_t),                 \
                    *(const uintptr_t *)__builtin_frame_address(0)})

static inline struct frame frame_of_context(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct frame){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                          (uintptr_t)saved[REG_RBP]};
}

/* The instruction leaves its own end in rcx. A call that is to be restarted is two bytes back. */
static inline bool frame_is_at_system_call(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RCX] == saved[REG_RIP] || saved[REG_RCX] - 2 == saved[REG_RIP];
}

GENC_INLINE bool frame_can_read(struct frame_pages *pages, uintptr_t address)
{
    uintptr_t end = pages->ends[(address >> PAGE_SHIFT) % GENC_COUNT(pages->ends)];
    return GENC_LIKELY(end == (address | (PAGE_BYTES - sizeof address))) ||
           frame_probe(pages, address);
}

bool frame_step_unusual(struct frame *frame, struct frame_rule rule, struct frame_pages *pages,
                        struct frame_sources *sources);

/* Turns `frame` into its caller's. On false there is none, and `frame` is unchanged. */
GENC_INLINE bool frame_step(struct frame *frame, struct frame_rule rule, struct frame_pages *pages,
                            struct frame_sources *sources)
{
    if (GENC_UNLIKELY(rule.kind != FRAME_FROM_SP && rule.kind != FRAME_FROM_BP)) {
        struct frame copy = *frame; /* so that the caller's can stay in registers */
        bool stepped = frame_step_unusual(&copy, rule, pages, sources);
        *frame = copy;
        return stepped;
    }
    uintptr_t base = rule.kind == FRAME_FROM_SP ? frame->sp : frame->bp;
    const uintptr_t *sp = (const uintptr_t *)base + rule.offset_words;
    const uintptr_t *bp_source = sp - GENC_MAX(rule.bp_words, 1);
    if (GENC_UNLIKELY((uintptr_t)bp_source < frame->sp ||
                      !frame_can_read(pages, (uintptr_t)(sp - 1)) ||
                      (((uintptr_t)bp_source ^ (uintptr_t)(sp - 1)) >= PAGE_BYTES &&
                       !frame_can_read(pages, (uintptr_t)bp_source))))
        return false;
    uintptr_t saved_bp = *bp_source;
    *sources =
        (struct frame_sources){(uintptr_t)(sp - 1), 0, rule.bp_words ? (uintptr_t)bp_source : 0};
    *frame = (struct frame){sp[-1], (uintptr_t)sp, rule.bp_words ? saved_bp : frame->bp};
    return true;
}
