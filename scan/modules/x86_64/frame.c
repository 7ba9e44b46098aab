/* The steps of a walk that are too rare to inline. */
#include "scan/modules/frame.h"

#include "scan/os/readable.h"

#include <ucontext.h>

#define GUESSED_FRAME_MAX_BYTES MIB

static bool is_readable(uintptr_t address)
{
    return readable_ask(address) == READABLE_YES;
}

bool frame_probe(struct frame_pages *pages, uintptr_t address)
{
    if (address % sizeof address || !is_readable(address))
        return false;
    pages->ends[(address >> PAGE_SHIFT) % GENC_COUNT(pages->ends)] =
        address | (PAGE_BYTES - sizeof address);
    return true;
}

static uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)address;
}

static uintptr_t saved_register(const struct frame *frame, int index)
{
    return (uintptr_t) & ((const ucontext_t *)frame->sp)->uc_mcontext.gregs[index];
}

static bool find_sources(const struct frame *frame, struct frame_rule rule,
                         struct frame_pages *pages, struct frame_sources *out)
{
    switch (rule.kind) {
    case FRAME_SIGNAL:
        *out =
            (struct frame_sources){saved_register(frame, REG_RIP), saved_register(frame, REG_RSP),
                                   saved_register(frame, REG_RBP)};
        return frame_can_read(pages, out->sp);
    case FRAME_REALIGNED:
        out->sp = (uintptr_t)((const uintptr_t *)frame->bp + rule.offset_words);
        if (!frame_can_read(pages, out->sp))
            return false;
        out->pc = word_at(out->sp) - sizeof(uintptr_t);
        out->bp = frame->bp;
        return true;
    case FRAME_GUESSED:
        /* bp may be anything, so what was readable earlier proves nothing. */
        *out = (struct frame_sources){frame->bp + sizeof(uintptr_t), 0, frame->bp};
        return frame->bp - frame->sp < GUESSED_FRAME_MAX_BYTES && frame_probe(pages, out->bp) &&
               frame_probe(pages, out->pc) && is_readable(word_at(out->pc));
    default:
        return false;
    }
}

bool frame_step_unusual(struct frame *frame, struct frame_rule rule, struct frame_pages *pages,
                        struct frame_sources *sources)
{
    if (!find_sources(frame, rule, pages, sources) || !frame_can_read(pages, sources->pc) ||
        !frame_can_read(pages, sources->bp))
        return false;
    *frame = (struct frame){
        .pc = word_at(sources->pc) + (rule.kind == FRAME_SIGNAL),
        .sp = sources->sp ? word_at(sources->sp) : sources->pc + sizeof(uintptr_t),
        .bp = word_at(sources->bp),
    };
    return true;
}
