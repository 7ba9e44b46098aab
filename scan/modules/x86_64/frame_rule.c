/* Reduces a module's .eh_frame entry for one address to a struct frame_rule. Only the stack
 * pointer, the frame pointer and the return address are followed. */
#include "scan/modules/frame.h"

#include <dwarf.h>
#include <string.h>

enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_PC = 16, WORD_BYTES = 8, REMEMBERED_MAX = 8 };

/* How to find the caller's stack pointer (the CFA), and where its registers are, relative to it. */
struct row {
    int32_t offset;
    int16_t bp_offset, lowest_offset;
    uint8_t base; /* a register */
    bool is_indirect, is_outermost;
};

struct program {
    const uint8_t *at;
    uintptr_t location, address; /* that it has come to, and that is asked about */
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation, is_signal;
    unsigned remembered_count;
    struct row row, initial, remembered[REMEMBERED_MAX];
};

static uint64_t read_fixed(const uint8_t **at, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, *at, bytes);
    *at += bytes;
    return value;
}

static uint64_t read_leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Reads a value in a DW_EH_PE encoding, without adding its base. */
static uint64_t read_encoded(const uint8_t **at, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb(at, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2:
        return read_fixed(at, 2);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return read_fixed(at, 4);
    default:
        return read_fixed(at, 8);
    }
}

/* The last entry that starts at or before `address`, by the header's sorted table. */
static const uint8_t *entry_search(const uint8_t *header, uintptr_t address, uintptr_t *start)
{
    if (!header || header[0] != 1 || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const uint8_t *at = header + 4;
    read_encoded(&at, header[1]);
    size_t low = 0;
    size_t high = read_encoded(&at, header[2]);
    const int32_t(*pairs)[2] = (const void *)at;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)(header + pairs[middle][0]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    *start = (uintptr_t)(header + pairs[low - 1][0]);
    return header + pairs[low - 1][1];
}

static void set_saved(struct program *program, uint64_t number, int64_t factored_offset)
{
    struct row *row = &program->row;
    int16_t offset = (int16_t)(factored_offset * program->data_factor);
    row->lowest_offset = (int16_t)GENC_MIN(row->lowest_offset, offset);
    if (number == REGISTER_BP)
        row->bp_offset = offset;
    if (number == REGISTER_PC)
        row->is_outermost = offset != -WORD_BYTES;
}

static void restore(struct program *program, uint64_t number)
{
    if (number == REGISTER_BP)
        program->row.bp_offset = program->initial.bp_offset;
    if (number == REGISTER_PC)
        program->row.is_outermost = program->initial.is_outermost;
}

/* The register is not on the stack at a fixed place. */
static void set_unsaved(struct program *program, uint64_t number)
{
    if (number == REGISTER_BP)
        program->row.bp_offset = 0;
    if (number == REGISTER_PC)
        program->row.is_outermost = true;
}

/* Linkers describe all of a PLT at once: each 16-byte stub has pushed a word by some place in it.
 */
static bool define_stub(struct program *program, const uint8_t *at, uint64_t bytes)
{
    const uint8_t before[] = {DW_OP_breg0 + REGISTER_SP,
                              WORD_BYTES,
                              DW_OP_breg0 + REGISTER_PC,
                              0,
                              DW_OP_lit15,
                              DW_OP_and};
    if (bytes <= sizeof before || memcmp(at, before, sizeof before) != 0)
        return false;
    bool has_pushed = DW_OP_lit0 + program->address % 16 >= at[sizeof before];
    program->row.base = REGISTER_SP;
    program->row.offset = WORD_BYTES << has_pushed;
    return true;
}

/* Compilers use one expression, in functions that realign the stack: a word near bp. */
static void define_by_expression(struct program *program)
{
    uint64_t bytes = read_leb(&program->at, false);
    const uint8_t *at = program->at;
    program->at += bytes;
    if (define_stub(program, at, bytes))
        return;
    program->row.base = REGISTER_PC;
    if (*at++ != DW_OP_breg0 + REGISTER_BP)
        return;
    program->row.offset = (int32_t)read_leb(&at, true);
    program->row.is_indirect = true;
    if (*at++ == DW_OP_deref && at == program->at)
        program->row.base = REGISTER_BP;
}

static void define_base(struct program *program)
{
    program->row.base = (uint8_t)read_leb(&program->at, false);
    program->row.is_indirect = false;
}

static void define_offset(struct program *program, bool is_factored)
{
    int64_t value = (int64_t)read_leb(&program->at, is_factored);
    program->row.offset = (int32_t)(is_factored ? value * program->data_factor : value);
}

/* An instruction whose first operand is a register. False if it is unknown. */
static bool run_on_register(struct program *program, uint8_t code)
{
    const uint8_t **at = &program->at;
    uint64_t number = read_leb(at, false);
    uint64_t bytes;
    switch (code) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_saved(program, number, (int64_t)read_leb(at, code == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_restore_extended:
        restore(program, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_leb(at, false);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        bytes = read_leb(at, false);
        *at += bytes;
        break;
    default:
        return false;
    }
    set_unsaved(program, number);
    return true;
}

static bool run_extended(struct program *program, uint8_t code)
{
    switch (code) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        program->location +=
            program->code_factor * read_fixed(&program->at, 1U << (code - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_remember_state:
        if (program->remembered_count == REMEMBERED_MAX)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case DW_CFA_restore_state:
        if (!program->remembered_count)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        define_base(program);
        define_offset(program, code == DW_CFA_def_cfa_sf);
        return true;
    case DW_CFA_def_cfa_register:
        define_base(program);
        return true;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_offset(program, code == DW_CFA_def_cfa_offset_sf);
        return true;
    case DW_CFA_def_cfa_expression:
        define_by_expression(program);
        return true;
    case DW_CFA_GNU_args_size:
        read_leb(&program->at, false);
        return true;
    default:
        return run_on_register(program, code);
    }
}

static bool run(struct program *program, const uint8_t *end, uintptr_t address)
{
    while (program->at < end && program->location <= address) {
        uint8_t code = *program->at++;
        uint8_t operand = code & 0x3f;
        if (code - operand == DW_CFA_advance_loc)
            program->location += operand * program->code_factor;
        else if (code - operand == DW_CFA_offset)
            set_saved(program, operand, (int64_t)read_leb(&program->at, false));
        else if (code - operand == DW_CFA_restore)
            restore(program, operand);
        else if (!run_extended(program, code))
            return false;
    }
    return true;
}

static void read_augmentation(struct program *program, const char *letters)
{
    uint64_t bytes = read_leb(&program->at, false);
    const uint8_t *at = program->at;
    program->at += bytes;
    for (; *letters; letters++) {
        if (*letters == 'S') {
            program->is_signal = true;
            continue;
        }
        uint8_t encoding = *at++;
        if (*letters == 'R')
            program->address_encoding = encoding;
        else if (*letters == 'P')
            read_encoded(&at, encoding);
    }
}

/* Reads and runs the part that many entries share (the CIE). */
static bool run_common(struct program *program, const uint8_t *at)
{
    uint64_t bytes = read_fixed(&at, 4);
    const uint8_t *end = at + bytes;
    const char *letters = (const char *)at + 5; /* after the id and the version */
    program->at = (const uint8_t *)letters + strlen(letters) + 1;
    program->code_factor = read_leb(&program->at, false);
    program->data_factor = (int64_t)read_leb(&program->at, true);
    if (read_leb(&program->at, false) != REGISTER_PC)
        return false;
    program->has_augmentation = letters[0] == 'z';
    if (program->has_augmentation)
        read_augmentation(program, letters + 1);
    bool understood = run(program, end, UINTPTR_MAX);
    program->initial = program->row;
    return understood;
}

static struct frame_rule rule_of(struct row row)
{
    struct frame_rule rule = {
        .kind = row.base == REGISTER_SP ? FRAME_FROM_SP
                : row.is_indirect       ? FRAME_REALIGNED
                                        : FRAME_FROM_BP,
        .bp_words = (unsigned)(-row.bp_offset / WORD_BYTES),
        .saved_words = (unsigned)(-row.lowest_offset / WORD_BYTES),
        .offset_words = row.offset / WORD_BYTES,
    };
    bool fits = rule.offset_words * WORD_BYTES == row.offset &&
                (int)rule.bp_words * WORD_BYTES == -row.bp_offset &&
                (row.base == REGISTER_SP || row.base == REGISTER_BP);
    return fits && !row.is_outermost ? rule : (struct frame_rule){.kind = FRAME_OUTERMOST};
}

struct frame_rule frame_rule_find(const void *table, uintptr_t pc, struct range *function)
{
    const struct frame_rule guess = {.kind = FRAME_GUESSED};
    uintptr_t address = pc - 1;
    uintptr_t start = 0;
    *function = (struct range){0};
    const uint8_t *at = entry_search(table, address, &start);
    if (!at)
        return guess;
    uint64_t bytes = read_fixed(&at, 4);
    const uint8_t *entry = at;
    struct program program = {.address = address};
    if (bytes == UINT32_MAX || !run_common(&program, entry - read_fixed(&at, 4)))
        return guess;
    read_encoded(&at, program.address_encoding);
    struct range code = {start, start + read_encoded(&at, program.address_encoding)};
    if (!range_holds(code, address))
        return guess;
    *function = code;
    if (program.is_signal)
        return (struct frame_rule){.kind = FRAME_SIGNAL};
    uint64_t skipped_bytes = program.has_augmentation ? read_leb(&at, false) : 0;
    program.at = at + skipped_bytes;
    program.location = start;
    return run(&program, entry + bytes, address) ? rule_of(program.row) : guess;
}
