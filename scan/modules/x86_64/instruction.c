#include "scan/modules/x86_64/instruction.h"

#include "base/compiler.h"

#include <string.h>

/* What follows each opcode, by rows of 16.
 *   .  nothing           m  an operand byte (ModRM)    g  the same, and a number if it is a test
 *   b  a byte            z  two or four bytes          B, Z  an operand byte, and then b or z
 *   w  two bytes         e  three bytes                q  eight bytes     v  two, four or eight
 *   j  a short jump      J  a long one                 p  it is a prefix  x  invalid */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbB...."
                                  "jjjjjjjjjjjjjjjj"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "qqqq....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.xxBZe.w..bx."
                                  "mmmmxxx.mmmmmmmm"
                                  "jjjjbbbbJJxj...."
                                  "p.pp..gg......mm";

/* The same, after 0f. */
static const char escaped_forms[] = "mmmmx.....x.xm.B"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmxxmmmm"
                                    "JJJJJJJJJJJJJJJJ"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmxx...mBmmm"
                                    "mmmmmmmmmmBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, ESCAPED = 0x100 };

struct fields {
    const unsigned char *next;
    int opcode; /* the opcode map's number, times ESCAPED, plus the byte */
    int rex;
    bool is_short, is_segmented, in_memory;
    int reg, rm; /* in memory, `rm` is the base register */
    int32_t displacement, number;
};

/* Not strchr, which the program may have replaced. */
static bool is_among(const char *bytes, int byte)
{
    while (*bytes && (unsigned char)*bytes != byte)
        bytes++;
    return *bytes;
}

static int32_t take_number(struct fields *fields, int bytes)
{
    int32_t number = bytes ? (int8_t)*fields->next : 0;
    if (bytes >= 4)
        memcpy(&number, fields->next, sizeof number);
    fields->next += bytes;
    return number;
}

/* Returns the opcode's form. */
static char take_opcode(struct fields *fields)
{
    int byte = 0, map = 0;
    while (plain_forms[byte = *fields->next++] == 'p') {
        fields->rex = byte >> 4 == 4 ? byte : 0;
        fields->is_short |= byte == 0x66;
        fields->is_segmented |= byte == 0x64 || byte == 0x65 || byte == 0x67;
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) { /* VEX and EVEX */
        map = byte == 0xc5 ? 1 : *fields->next & 7;
        fields->next += byte == 0xc5 ? 1 : byte == 0xc4 ? 2 : 3;
    } else if (byte == 0x0f) {
        map = *fields->next == 0x38 ? 2 : *fields->next == 0x3a ? 3 : 1;
        fields->next += map > 1;
    }
    byte = map ? *fields->next++ : byte;
    fields->opcode = map * ESCAPED + byte;
    return (char)(map == 0   ? plain_forms[byte]
                  : map == 1 ? escaped_forms[byte]
                  : map == 3 ? 'B'
                             : 'm');
}

static void take_operand(struct fields *fields)
{
    int byte = *fields->next++, mode = byte >> 6, base = byte & 7;
    bool is_plain = !fields->is_segmented;
    fields->reg = (byte >> 3 & 7) + (fields->rex & REX_R ? 8 : 0);
    fields->in_memory = mode != 3;
    if (fields->in_memory && base == RSP) {
        is_plain &= (*fields->next >> 3 & 7) == RSP && !(fields->rex & REX_X); /* no index */
        base = *fields->next++ & 7;
    }
    bool has_no_base = mode == 0 && base == RBP;
    fields->displacement = take_number(fields, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
    fields->rm = base + (fields->rex & REX_B ? 8 : 0);
    if (fields->in_memory && (has_no_base || !is_plain))
        fields->rm = NO_REGISTER;
}

static int number_bytes(char form, const struct fields *fields)
{
    int full = fields->is_short && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'g':
        return (fields->reg & 7) > 1 ? 0 : fields->opcode & 1 ? full : 1;
    case 'v':
        return fields->rex & REX_W ? 8 : full;
    case 'z':
    case 'Z':
        return full;
    default:
        return is_among("bBj", form) + 2 * (form == 'w') + 3 * (form == 'e') + 4 * (form == 'J') +
               8 * (form == 'q');
    }
}

static struct instruction writes(enum instruction_effect effect, int target, int source,
                                 int32_t value)
{
    return (struct instruction){
        .effect = effect, .target = target, .source = source, .value = value};
}

static struct instruction writes_operand(const struct fields *fields,
                                         enum instruction_effect effect)
{
    return fields->in_memory ? writes(EFFECT_STORE, NO_REGISTER, fields->rm, fields->displacement)
                             : writes(effect, fields->rm, fields->reg, fields->number);
}

static struct instruction effect_of(const struct fields *fields)
{
    const struct instruction unknown = {.effect = EFFECT_UNKNOWN}, none = {.effect = EFFECT_NONE};
    int opcode = fields->opcode, variant = fields->reg & 7;
    bool is_same = !fields->in_memory && fields->reg == fields->rm;
    if (fields->is_short && opcode < ESCAPED && opcode != 0x90)
        return fields->in_memory && (opcode == 0x89 || opcode == 0xc7)
                   ? writes_operand(fields, EFFECT_CHANGE)
                   : unknown;
    switch (opcode) {
    case 0x89: /* mov */
        return writes_operand(fields, EFFECT_COPY);
    case 0xc7:
        return variant ? unknown : writes_operand(fields, EFFECT_CONSTANT);
    case 0x63:
    case 0x8b:
        return writes(fields->in_memory ? EFFECT_LOAD : EFFECT_COPY, fields->reg, fields->rm,
                      fields->displacement);
    case 0xb8 ... 0xbf:
        return writes(EFFECT_CONSTANT, opcode % 8 + (fields->rex & REX_B ? 8 : 0), 0,
                      fields->number);
    case 0x31: /* xor */
        return writes_operand(fields, is_same ? EFFECT_CONSTANT : EFFECT_CHANGE);
    case 0x80: /* arithmetic on a byte, which without a prefix may be ah, ch, dh or bh */
    case 0x88:
    case 0xc6:
        return fields->in_memory || fields->rex ? writes_operand(fields, EFFECT_CHANGE) : unknown;
    case 0x81: /* arithmetic with a number; 5 subtracts, 7 compares */
    case 0x83:
        if (variant == 5 && !fields->in_memory && fields->rm == RSP)
            return writes(EFFECT_PUSH, RSP, 0, fields->number);
        return variant == 7 ? none : writes_operand(fields, EFFECT_CHANGE);
    case 0xf6: /* test, not and neg */
    case 0xf7:
        return variant == 0                    ? none
               : opcode == 0xf7 && variant < 4 ? writes_operand(fields, EFFECT_CHANGE)
                                               : unknown;
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
    case 0xff:
        return opcode != 0xff || variant == 6 ? writes(EFFECT_PUSH, RSP, 0, 8) : unknown;
    case 0xe8:
        return (struct instruction){.effect = EFFECT_CALL};
    case 0x90:
        return fields->rex ? unknown : none;
    case 0x70 ... 0x7f: /* conditional jumps and moves */
    case ESCAPED + 0x80 ... ESCAPED + 0x8f:
        return none;
    case ESCAPED + 0x40 ... ESCAPED + 0x4f:
        return writes(EFFECT_CHANGE, fields->reg, 0, 0);
    default:
        break;
    }
    /* By opcode map: those that write their operand, their register, and neither. */
    static const char *const lists[][3] = {
        {"\x01\x09\x21\x29\xc1\xd1\xd3", "\x03\x0b\x23\x2b\x33\x69\x6b\x8d",
         "\x38\x39\x3a\x3b\x3c\x3d\x84\x85\xa8\xa9"},
        {"\x11\x29\x7f\xd6", "\xaf\xb6\xb7\xbe\xbf", "\x10\x16\x1e\x1f\x28\x57\x6c\x6e\x6f\xef"},
    };
    int map = opcode / ESCAPED, byte = opcode % ESCAPED;
    if (map > 1)
        return unknown;
    if (is_among(lists[map][0], byte))
        return writes_operand(fields, EFFECT_CHANGE);
    if (is_among(lists[map][1], byte))
        return writes(EFFECT_CHANGE, fields->reg, 0, 0);
    return is_among(lists[map][2], byte) ? none : unknown;
}

static bool adds_to_stack_pointer(const struct fields *fields)
{
    int variant = fields->reg & 7; /* 0 adds, 5 subtracts */
    return (fields->opcode == 0x81 || fields->opcode == 0x83) && !fields->in_memory &&
           fields->rm == RSP && (variant == 0 || variant == 5);
}

static int32_t popped_bytes(const struct fields *fields, const struct instruction *found)
{
    if (found->effect == EFFECT_PUSH)
        return -found->value;
    return adds_to_stack_pointer(fields) ? fields->number : fields->opcode / 8 == 0x58 / 8 ? 8 : 0;
}

static enum instruction_flow flow_of(const struct fields *fields, const struct instruction *found)
{
    int variant = fields->reg & 7;
    switch (fields->opcode) {
    case 0x90: /* without a prefix, it is also found in the middle of unoptimised code */
        return fields->is_short ? FLOW_PADDING : FLOW_ON;
    case ESCAPED + 0x1e:
    case ESCAPED + 0x1f:
        return FLOW_PADDING;
    case 0xe8:
        return FLOW_CALL;
    case 0xff:
        return variant == 2 ? FLOW_CALL : variant == 4 ? FLOW_JUMP : FLOW_ON;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc3:
        return FLOW_RETURN;
    case 0xcc:
    case 0xf4:
    case ESCAPED + 0x0b:
        return FLOW_TRAP;
    case 0xc9:
        return FLOW_LEAVE;
    default:
        if (found->target == RSP && !found->popped_bytes)
            return FLOW_NEW_STACK;
        return found->destination ? FLOW_BRANCH : FLOW_ON;
    }
}

bool instruction_decode(const unsigned char *code, struct instruction *out)
{
    struct fields fields = {.next = code};
    char form = take_opcode(&fields);
    if (is_among("mgBZ", form))
        take_operand(&fields);
    fields.number = take_number(&fields, number_bytes(form, &fields));
    *out = effect_of(&fields);
    out->next = fields.next;
    out->destination = form == 'j' || form == 'J' ? fields.next + fields.number : NULL;
    out->popped_bytes = popped_bytes(&fields, out);
    out->flow = flow_of(&fields, out);
    return form != 'x';
}
