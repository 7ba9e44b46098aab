#include "gc/heap/wrapper.h"

#include "scan/modules/code.h"
#include "scan/modules/frame.h"

#include <dlfcn.h>

enum { WRAPPER_MAX_CODE_BYTES = 512, OWN_FRAMES_MAX = 16 };

static struct frame_rule rule_at(uintptr_t pc, struct range *function)
{
    struct dl_find_object found;
    bool is_loaded = _dl_find_object((void *)(pc - 1), &found) == 0;
    return frame_rule_find(is_loaded ? found.dlfo_eh_frame : NULL, pc, function);
}

/* Only a walk from here can tell what the frame pointer was. */
static GENC_NOINLINE size_t measure_by_walking(const uintptr_t *stack)
{
    struct frame_pages pages = {{0}};
    struct frame frame = FRAME_OF_CALLER();
    for (size_t count = 0; count < OWN_FRAMES_MAX && frame.sp <= (uintptr_t)stack; count++) {
        bool is_wrapper = frame.sp == (uintptr_t)stack;
        struct range function;
        struct frame_sources sources;
        if (!frame_step(&frame, rule_at(frame.pc, &function), &pages, &sources))
            break;
        if (is_wrapper)
            return (size_t)((const uintptr_t *)frame.sp - stack);
    }
    return 0;
}

size_t wrapper_frame_words(uintptr_t pc, const uintptr_t *stack, size_t bytes)
{
    struct range function;
    struct frame_rule rule = rule_at(pc, &function);
    if (range_bytes(function) - 1 >= WRAPPER_MAX_CODE_BYTES ||
        code_loads_constant((struct range){function.start, pc}, bytes))
        return 0;
    size_t words = 0;
    if (rule.kind == FRAME_FROM_SP)
        words = (size_t)rule.offset_words;
    else if (rule.kind == FRAME_FROM_BP && !code_may_resize_frame(function))
        words = measure_by_walking(stack);
    return words <= WRAPPER_MAX_WORDS ? words : 0;
}
