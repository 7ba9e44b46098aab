/* The search goes backwards from `syscall`, through instructions that must have run, to a constant,
 * or to a register or stack slot that still has the number. It may go on into the caller, as from
 * glibc's cancellation bridge. Unwind tables give each function's extent, so instructions are
 * decoded from a known start. */
#include "scan/stop/resume/call_number.h"

#include "scan/modules/frame.h"
#include "scan/modules/x86_64/instruction.h"

#include <dlfcn.h>
#include <sys/syscall.h>

enum { SYSCALL_BYTES = 2, NUMBER_LIMIT = 1024, WIDEST_STORE_BYTES = 16 };
enum { PATH_INSTRUCTIONS = 32, FUNCTION_LIMIT_BYTES = UINT16_MAX, CALLERS = 2, GO_ON = -2 };

/* Instructions that lead to one place, and that no jump enters. */
struct path {
    const unsigned char *function;
    uint16_t offsets[PATH_INSTRUCTIONS]; /* a ring */
    unsigned count;                      /* from the function's start, the last one included */
    unsigned entry_offset;               /* where the latest jump lands */
    bool is_entered, has_frame_pointer;
};

/* What is known of the moment that the search has gone back to. */
struct search {
    const greg_t *saved;
    int wanted;       /* the register that has the number */
    unsigned changed; /* the registers that have changed since */
    uintptr_t sp;
    struct range stored; /* holds the stack slots that have */
};

static struct range function_before(uintptr_t end, bool *has_frame_pointer)
{
    struct dl_find_object module;
    struct range function = {0};
    if (_dl_find_object((void *)(end - 1), &module) == 0)
        *has_frame_pointer =
            frame_rule_find(module.dlfo_eh_frame, end, &function).kind == FRAME_FROM_BP;
    return function;
}

/* The path's last instruction is the one that ends at `end`. */
static bool find_path(struct path *path, uintptr_t end)
{
    *path = (struct path){0};
    struct range function = function_before(end, &path->has_frame_pointer);
    if (range_bytes(function) > FUNCTION_LIMIT_BYTES)
        return false;
    path->function = (const unsigned char *)function.start;
    bool meets_end = false;
    struct instruction each;
    for (const unsigned char *at = path->function; (uintptr_t)at < function.end; at = each.next) {
        if (!instruction_decode(at, &each))
            return false;
        if ((uintptr_t)at < end)
            path->offsets[path->count++ % PATH_INSTRUCTIONS] = (uint16_t)(at - path->function);
        meets_end |= (uintptr_t)each.next == end;
        uintptr_t landing = (uintptr_t)each.destination;
        if (each.effect != EFFECT_CALL &&
            range_holds((struct range){function.start, end}, landing)) {
            path->entry_offset = GENC_MAX(path->entry_offset, (unsigned)(landing - function.start));
            path->is_entered = true;
        }
    }
    return meets_end;
}

static const unsigned char *path_at(const struct path *path, unsigned index)
{
    return path->function + path->offsets[index % PATH_INSTRUCTIONS];
}

static long value_of(const struct search *search, int number)
{
    static const unsigned char slots[REGISTER_COUNT] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return search->saved[slots[number]];
}

/* 0 unless the instruction's operand is certain to be a stack slot. */
static uintptr_t slot_of(const struct search *search, const struct path *path,
                         const struct instruction *each)
{
    bool by_frame =
        each->source == RBP && path->has_frame_pointer && !(search->changed & 1U << RBP);
    uintptr_t base = by_frame              ? (uintptr_t)value_of(search, RBP)
                     : each->source == RSP ? search->sp
                                           : 0;
    return base ? base + (uintptr_t)(intptr_t)each->value : 0;
}

/* Goes back over one instruction. Returns the number, CALL_UNKNOWN or GO_ON. */
static long undo(struct search *search, const struct path *path, const struct instruction *each)
{
    uintptr_t slot = slot_of(search, path, each);
    struct range *stored = &search->stored;
    if (each->effect == EFFECT_STORE && slot)
        *stored = (struct range){GENC_MIN(stored->start, slot),
                                 GENC_MAX(stored->end, slot + WIDEST_STORE_BYTES)};
    if (each->effect == EFFECT_PUSH)
        search->sp += (uintptr_t)(intptr_t)each->value;
    if (each->effect == EFFECT_NONE || each->effect == EFFECT_STORE || each->effect == EFFECT_PUSH)
        return GO_ON;
    if (each->effect == EFFECT_UNKNOWN || each->effect == EFFECT_CALL || each->target == RSP)
        return CALL_UNKNOWN;
    search->changed |= 1U << each->target;
    if (each->target != search->wanted)
        return GO_ON;
    if (each->effect == EFFECT_CONSTANT)
        return (uint32_t)each->value;
    if (each->effect == EFFECT_LOAD && slot && (slot < stored->start || slot >= stored->end))
        return *(const uint32_t *)slot;
    if (each->effect != EFFECT_COPY)
        return CALL_UNKNOWN;
    search->wanted = each->source;
    return search->changed & 1U << each->source ? GO_ON
                                                : (long)(uint32_t)value_of(search, each->source);
}

/* Returns GO_ON if it reaches the function's start. */
static long search_path(struct search *search, const struct path *path)
{
    long number = GO_ON;
    for (unsigned index = path->count - 1; number == GO_ON; index--) {
        struct instruction each;
        if (path->is_entered && path_at(path, index) <= path->function + path->entry_offset)
            return CALL_UNKNOWN;
        if (!index)
            break;
        if (path->count - index == PATH_INSTRUCTIONS)
            return CALL_UNKNOWN;
        instruction_decode(path_at(path, index - 1), &each);
        number = undo(search, path, &each);
    }
    return number;
}

/* `mov $number, %eax` or `xor %eax, %eax`. For code without tables, so bytes that could end another
 * instruction, such as a move to r8d or to the stack, are not believed. */
static long number_just_before(const unsigned char *site)
{
    enum { BYTES_READ = 8 };
    if ((uintptr_t)site % PAGE_BYTES < BYTES_READ)
        return CALL_UNKNOWN;
    if (site[-2] == 0x31 && site[-1] == 0xc0)
        return (site[-3] & 0xf0) == 0x40 ? CALL_UNKNOWN : SYS_read;
    bool is_other = site[-6] == 0x41 || (site[-7] == 0xc7 && (site[-6] & 0xf8) == 0x40) ||
                    (site[-8] == 0xc7 && site[-7] == 0x44);
    if (site[-5] != 0xb8 || site[-2] || site[-1] || is_other)
        return CALL_UNKNOWN;
    return site[-4] | site[-3] << 8;
}

long call_number_find(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    struct search search = {
        saved, RAX, 1U << RAX | 1U << RCX | 1U << R11, (uintptr_t)saved[REG_RSP], {UINTPTR_MAX, 0}};
    struct path path;
    if (!find_path(&path, (uintptr_t)saved[REG_RIP]))
        return number_just_before((const unsigned char *)saved[REG_RIP] - SYSCALL_BYTES);
    long number = search_path(&search, &path);
    for (int callers = 0; number == GO_ON && callers < CALLERS; callers++) {
        /* After any other call, a jump from elsewhere might have led here. */
        const unsigned char *callee = path.function;
        struct instruction call;
        if (!find_path(&path, *(const uintptr_t *)search.sp) ||
            !instruction_decode(path_at(&path, path.count - 1), &call) ||
            call.effect != EFFECT_CALL || call.destination != callee)
            return CALL_UNKNOWN;
        search.sp += sizeof(uintptr_t);
        number = search_path(&search, &path);
    }
    return number >= 0 && number < NUMBER_LIMIT ? number : CALL_UNKNOWN;
}

bool call_number_has_tables(const ucontext_t *context)
{
    bool has_frame_pointer = false;
    return range_bytes(function_before((uintptr_t)context->uc_mcontext.gregs[REG_RIP],
                                       &has_frame_pointer)) > 0;
}
