#include "gc/observe/check/dead_words.h"

#include "scan/modules/abi.h"
#include "scan/modules/frame.h"
#include "scan/modules/modules.h"
#include "scan/stop/context.h"
#include "scan/stop/world.h"

#include <stdlib.h>

/* A larger gap below the interrupted frame means that the handler has a stack of its own. */
#define SIGNAL_FRAME_MAX_BYTES (16 * KIB)

static bool is_own(uintptr_t pc)
{
    return range_holds(modules_extent((uintptr_t)dead_words_measure), pc);
}

static bool is_own_or_libc(uintptr_t pc)
{
    return is_own(pc) || range_holds(modules_extent((uintptr_t)abort), pc);
}

static bool is_in_libc_call(const ucontext_t *context)
{
    return frame_is_at_system_call(context) && is_own_or_libc(frame_of_context(context).pc);
}

static void add_signal_frame(struct dead_words_part *part, const ucontext_t *context)
{
    struct stopped_thread thread;
    context_describe(&thread, 0, context, 0);
    uintptr_t sp = abi_stack_pointer(context);
    bool is_calling = is_in_libc_call(context);
    part->saved[part->saved_count++] = thread.registers[0];
    if (!is_calling)
        part->saved[part->saved_count++] = thread.registers[1];
    if (sp - (uintptr_t)context <= SIGNAL_FRAME_MAX_BYTES)
        part->frames.end = is_calling ? sp : sp - ABI_RED_ZONE_BYTES;
    else
        part->frames.end = thread.registers[1].end;
}

static struct frame_rule rule_at(uintptr_t pc, struct range *function)
{
    uint32_t module = modules_find(pc - 1);
    return frame_rule_find(module == SNAPSHOT_NONE ? NULL : modules_get(module)->frame_table, pc,
                           function);
}

void dead_words_measure(struct dead_words *out)
{
    size_t thread_count;
    struct frame frame = frame_of_context(world_threads(&thread_count)->context);
    *out = (struct dead_words){.caller.frames = {frame.sp - ABI_RED_ZONE_BYTES, frame.sp}};
    struct dead_words_part *part = &out->caller;
    struct frame_pages pages = {0};
    for (size_t i = 0; i < DEAD_WORDS_FRAMES && is_own_or_libc(frame.pc); i++) {
        struct range function;
        struct frame_sources sources;
        struct frame_rule rule = rule_at(frame.pc, &function);
        bool continues_own = is_own(frame.pc) && part->saved_count == i;
        if (rule.kind == FRAME_SIGNAL && continues_own)
            add_signal_frame(part, (const ucontext_t *)frame.sp);
        if ((rule.kind != FRAME_FROM_SP && rule.kind != FRAME_FROM_BP) ||
            !frame_step(&frame, rule, &pages, &sources))
            return;
        part->saved[i] = (struct range){frame.sp - rule.saved_words * sizeof(uintptr_t), frame.sp};
        if (continues_own || function.start == (uintptr_t)exit ||
            function.start == (uintptr_t)quick_exit) {
            part->saved_count = i + 1;
            part->frames.end = frame.sp;
        }
    }
}

static void measure_other(struct dead_words *dead_words, pid_t tid)
{
    size_t count;
    const struct stopped_thread *threads = world_threads(&count);
    dead_words->other_tid = tid;
    dead_words->other = (struct dead_words_part){0};
    for (const struct stopped_thread *thread = threads + 1; thread < threads + count; thread++) {
        if (thread->tid != tid || !is_in_libc_call(thread->context))
            continue;
        uintptr_t sp = abi_stack_pointer(thread->context);
        dead_words->other.frames = (struct range){sp - ABI_RED_ZONE_BYTES, sp};
        dead_words->other.vectors = thread->registers[1];
    }
}

static bool part_is_dead(const struct dead_words_part *part, uintptr_t address)
{
    bool is_dead = range_holds(part->frames, address) || range_holds(part->vectors, address);
    for (size_t i = 0; is_dead && i < part->saved_count; i++)
        is_dead = !range_holds(part->saved[i], address);
    return is_dead;
}

bool dead_words_hold(struct dead_words *dead_words, const struct root *root, uintptr_t address)
{
    if (part_is_dead(&dead_words->caller, address))
        return true;
    if (root->kind != ROOT_STACK && root->kind != ROOT_REGISTERS)
        return false;
    if (root->tid != dead_words->other_tid)
        measure_other(dead_words, root->tid);
    return part_is_dead(&dead_words->other, address);
}
