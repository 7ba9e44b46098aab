#include "scan/modules/code.h"

#include "base/compiler.h"
#include "scan/modules/x86_64/instruction.h"

#include <string.h>

enum {
    MOVE_IMMEDIATE = 0xb8, /* | register, and then four bytes */
    WIDE_PREFIX = 0x48,    /* | 4 for a high source register */
    TO_STACK_POINTER = 0xc4,
    SOURCE_REGISTER = 0x38,
    AND_STACK_POINTER = 0xe4,
};

enum { LEAD_BYTES = 96, PATHS_MAX = 16, WORD_BYTES = 8 };
enum { REACH_BYTES = 2 * CODE_SHORT_BYTES, LONG_FUNCTION_BYTES = 65536 };

/* Every function ends in something that stops this, so it never starts in the one before. */
static bool runs_into_call(uintptr_t at, uintptr_t pc)
{
    struct instruction each;
    for (; at < pc && instruction_decode((const uint8_t *)at, &each); at = (uintptr_t)each.next)
        if (each.flow != FLOW_ON && each.flow != FLOW_BRANCH)
            return each.flow == FLOW_CALL && (uintptr_t)each.next == pc;
    return false;
}

/* The page before may not be mapped. */
bool code_loads_constant(uintptr_t pc, size_t value)
{
    uint32_t immediate;
    uintptr_t at = GENC_MAX(pc - LEAD_BYTES, align_down(pc - 1, PAGE_BYTES));
    for (; at + 1 + sizeof immediate <= pc; at++) {
        memcpy(&immediate, (const void *)(at + 1), sizeof immediate);
        if ((*(const uint8_t *)at & ~7) == MOVE_IMMEDIATE && immediate == value &&
            runs_into_call(at, pc))
            return true;
    }
    return false;
}

/* Looks for `sub` or `mov` from a register to rsp, and for `and` of rsp with a constant. */
bool code_may_resize_frame(struct range function)
{
    for (const uint8_t *at = (const uint8_t *)function.start; (uintptr_t)at + 3 <= function.end;
         at++) {
        bool from_register =
            (at[1] == 0x29 || at[1] == 0x89) && (at[2] & ~SOURCE_REGISTER) == TO_STACK_POINTER;
        bool aligns = (at[1] == 0x81 || at[1] == 0x83) && at[2] == AND_STACK_POINTER;
        if ((at[0] & ~4) == WIDE_PREFIX && (from_register || aligns))
            return true;
    }
    return false;
}

struct walk {
    uintptr_t start; /* of the code within reach */
    uint64_t seen[REACH_BYTES / 64];
    size_t seen_bytes, path_count;
    struct path {
        uintptr_t at;
        int popped_bytes;
    } paths[PATHS_MAX];
    int words;
};

/* A function's rare parts are moved to before it, or far away. */
static bool walk_to(struct walk *walk, uintptr_t at)
{
    size_t offset = at - walk->start;
    if (offset >= REACH_BYTES) {
        walk->seen_bytes += offset < LONG_FUNCTION_BYTES ? offset : 0;
        return false;
    }
    bool is_new = !(walk->seen[offset / 64] >> offset % 64 & 1);
    walk->seen[offset / 64] |= (uint64_t)1 << offset % 64;
    return is_new;
}

/* The stack is aligned at a call, so a function pops an odd number of words before it returns or
 * makes a tail call. Code that merely lies after a call that never returns pops none, and as a rule
 * starts with padding or a push. */
static void walk_path(struct walk *walk, struct path path)
{
    struct instruction each;
    for (bool is_after_call = false; walk_to(walk, path.at);
         is_after_call = each.flow == FLOW_CALL) {
        if (!instruction_decode((const uint8_t *)path.at, &each) || each.flow == FLOW_LEAVE) {
            walk->words = CODE_UNCLEAR;
            break;
        }
        walk->seen_bytes += (uintptr_t)each.next - path.at;
        path = (struct path){(uintptr_t)each.next, path.popped_bytes + each.popped_bytes};
        struct path taken = {(uintptr_t)each.destination, path.popped_bytes};
        bool leaves = each.flow == FLOW_RETURN || each.flow == FLOW_JUMP;
        if (leaves && path.popped_bytes % (2 * WORD_BYTES) == WORD_BYTES) {
            int words = path.popped_bytes / WORD_BYTES + 1;
            walk->words = !walk->words || walk->words == words ? words : CODE_UNCLEAR;
            break;
        }
        if (each.flow == FLOW_RETURN || each.flow == FLOW_TRAP || each.flow == FLOW_NEW_STACK ||
            path.popped_bytes < 0 || (each.flow == FLOW_PADDING && is_after_call))
            break;
        if (each.flow == FLOW_JUMP)
            path = taken;
        if (each.flow == FLOW_BRANCH && walk->path_count < PATHS_MAX)
            walk->paths[walk->path_count++] = taken;
    }
}

int code_frame_words(uintptr_t pc)
{
    struct walk walk = {.start = pc - CODE_SHORT_BYTES, .path_count = 1, .paths = {{pc, 0}}};
    while (walk.path_count && walk.seen_bytes <= CODE_SHORT_BYTES)
        walk_path(&walk, walk.paths[--walk.path_count]);
    return walk.seen_bytes <= CODE_SHORT_BYTES ? walk.words : 0;
}
