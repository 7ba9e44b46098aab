#include "gc/heap/wrapper.h"

#include "scan/modules/code.h"
#include "scan/modules/frame.h"

#include <dlfcn.h>

enum { OWN_FRAMES_MAX = 16 };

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

static GENC_NOINLINE size_t measure_by_tables(uintptr_t pc, const uintptr_t *stack)
{
    struct range function;
    struct frame_rule rule = rule_at(pc, &function);
    if (range_bytes(function) - 1 >= CODE_SHORT_BYTES)
        return 0;
    if (rule.kind == FRAME_FROM_SP)
        return (size_t)rule.offset_words;
    bool is_fixed = rule.kind == FRAME_FROM_BP && !code_may_resize_frame(function);
    return is_fixed ? measure_by_walking(stack) : 0;
}

static bool is_in_module(uintptr_t pc)
{
    struct dl_find_object found;
    return _dl_find_object((void *)(pc - 1), &found) == 0;
}

/* The code is resident already. Unwind tables are not, and each look would map 64 KiB or more. */
size_t wrapper_frame_words(uintptr_t pc, const uintptr_t *stack, size_t bytes)
{
    if (!is_in_module(pc) || code_loads_constant(pc, bytes))
        return 0;
    int found = code_frame_words(pc);
    size_t words = (size_t)found;
    if (found == CODE_UNCLEAR || (words - 1 < WRAPPER_MAX_WORDS && !is_in_module(stack[words - 1])))
        words = measure_by_tables(pc, stack);
    return words <= WRAPPER_MAX_WORDS ? words : 0;
}
