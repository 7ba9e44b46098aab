/* Just enough of the instruction set to follow control, the stack pointer, and a number on its way
 * into a register. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers are numbered as instructions encode them. */
enum { NO_REGISTER = -1, RAX = 0, RCX = 1, RSP = 4, RBP = 5, R11 = 11, REGISTER_COUNT = 16 };

enum instruction_effect {
    EFFECT_UNKNOWN,
    EFFECT_NONE,     /* on general registers and memory */
    EFFECT_CONSTANT, /* `target` becomes `value` */
    EFFECT_COPY,     /* `target` becomes `source` */
    EFFECT_LOAD,     /* `target` becomes the word at `source` + `value` */
    EFFECT_CHANGE,   /* `target` becomes something else */
    EFFECT_STORE,    /* the memory at `source` + `value` changes */
    EFFECT_PUSH,     /* the stack grows by `value` bytes */
    EFFECT_CALL,
};

enum instruction_flow {
    FLOW_ON,
    FLOW_PADDING,
    FLOW_CALL,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
    FLOW_LEAVE,
    FLOW_NEW_STACK, /* it may set the stack pointer to anything */
};

struct instruction {
    const unsigned char *next;
    const unsigned char *destination; /* of a direct jump or call; otherwise NULL */
    enum instruction_effect effect;
    int target, source; /* `source` is NO_REGISTER for an address of any other form */
    int32_t value;
    enum instruction_flow flow;
    int32_t popped_bytes; /* negative for a push */
};

/* Any instruction's length is known, but only the effects of common ones. False if invalid. */
bool instruction_decode(const unsigned char *code, struct instruction *out);
