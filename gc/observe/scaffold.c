#include "gc/observe/scaffold.h"

#include "gc/observe/modules.h"
#include "scan/abi.h"

#include <stdlib.h>

void scaffold_measure(struct scaffold *out, struct frame innermost)
{
    *out = (struct scaffold){.frames = {innermost.sp - ABI_RED_ZONE_BYTES, innermost.sp}};
    uint32_t own_module = modules_find((uintptr_t)scaffold_measure);
    struct frame_pages pages = {0};
    struct frame frame = innermost;
    for (size_t i = 0; i < SCAFFOLD_FRAMES; i++) {
        uint32_t module = modules_find(frame.pc - 1);
        uintptr_t function;
        struct frame_sources sources;
        struct frame_rule rule = frame_rule_find(
            module == SNAPSHOT_NONE ? NULL : modules_get(module)->frame_table, frame.pc, &function);
        if ((rule.kind != FRAME_FROM_SP && rule.kind != FRAME_FROM_BP) ||
            !frame_step(&frame, rule, &pages, &sources))
            return;
        out->saved[i] = (struct range){frame.sp - rule.saved_words * sizeof(uintptr_t), frame.sp};
        bool is_exit = function == (uintptr_t)exit || function == (uintptr_t)quick_exit;
        /* Between exit and genc there may be a handler of the program's, which calls _exit. */
        if (!is_exit && module != own_module && module != modules_find((uintptr_t)exit))
            return;
        if (is_exit || (module == own_module && out->count == i)) {
            out->count = i + 1;
            out->frames.end = frame.sp;
        }
    }
}

bool scaffold_is_dead(const struct scaffold *scaffold, uintptr_t address)
{
    if (!range_holds(scaffold->frames, address))
        return false;
    for (size_t i = 0; i < scaffold->count; i++)
        if (range_holds(scaffold->saved[i], address))
            return false;
    return true;
}
