#include "scan/modules/code.h"

#include <string.h>

enum {
    MOVE_IMMEDIATE = 0xb8, /* | register, and then four bytes */
    WIDE_PREFIX = 0x48,    /* | 4 for a high source register */
    TO_STACK_POINTER = 0xc4,
    SOURCE_REGISTER = 0x38,
    AND_STACK_POINTER = 0xe4,
};

bool code_loads_constant(struct range code, size_t value)
{
    uint32_t immediate;
    for (uintptr_t at = code.start; at + 1 + sizeof immediate <= code.end; at++) {
        memcpy(&immediate, (const void *)(at + 1), sizeof immediate);
        if ((*(const uint8_t *)at & ~7) == MOVE_IMMEDIATE && immediate == value)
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
