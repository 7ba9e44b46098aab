#include "scan/roots/stacks.h"

#include "base/array.h"
#include "base/check.h"
#include "scan/modules/abi.h"
#include "scan/modules/segments.h"
#include "scan/modules/unwind.h"
#include "scan/os/probe.h"

#include <string.h>
#include <sys/mman.h>

/* A frame costs about as much to walk as a page does to scan. */
enum { CHEAP_FRAMES = 256 };

/* How far below the end of its stack a thread's descriptor may start, and its frames. */
#define DESCRIPTOR_REACH_BYTES (2 * PAGE_BYTES)
#define TLS_SURPLUS_BYTES (16 * KIB)

/* A thread's last walk, in a table indexed by its id. */
struct memo {
    const ucontext_t *context;
    uint64_t modules_signature;
    struct range stack;
    enum walk_end end;
    struct evidence evidence;
};

static struct ARRAY(struct memo) memos; /* the count is a power of two, or 0 */

void stacks_prepare(size_t thread_count)
{
    size_t wanted = GENC_MAX(memos.count, 1U);
    while (wanted < 2 * thread_count - 1)
        wanted *= 2;
    ARRAY_RESIZE(&memos, wanted);
}

static bool still_holds(const struct memo *memo, const struct walk *walk)
{
    const struct evidence *evidence = &memo->evidence;
    if (memo->context != walk->context || memo->stack.start != walk->stack.start ||
        memo->stack.end != walk->stack.end || evidence->count > EVIDENCE_WORDS ||
        memo->modules_signature != segments_get()->signature)
        return false;
    for (size_t i = 0; i < evidence->count; i++)
        if (!probe_readable(evidence->words[i].address) ||
            *(const uintptr_t *)evidence->words[i].address != evidence->words[i].value)
            return false;
    return true;
}

static enum walk_end walk_cheaply(struct walk *walk, pid_t tid)
{
    if (!memos.count)
        return WALK_LOST;
    struct memo *memo = &memos.items[(size_t)tid & (memos.count - 1)];
    if (!still_holds(memo, walk)) {
        walk->frame_limit = CHEAP_FRAMES;
        walk->crosses_signals = false;
        walk->evidence = &memo->evidence;
        unwind_walk(walk);
        memo->context = walk->context;
        memo->modules_signature = segments_get()->signature;
        memo->stack = walk->stack;
        memo->end = walk->end;
    }
    return memo->end;
}

/* The thread that runs the cycle is inside a call, so its red zone holds only what genc left. */
static uintptr_t live_start(const struct stopped_thread *thread)
{
    size_t count = 0;
    return abi_stack_pointer(thread->context) -
           (thread == world_threads(&count) ? 0 : ABI_RED_ZONE_BYTES);
}

/* A walk without limits, in the mapping that holds the stack pointer. */
static struct walk walk_for(const struct stopped_thread *thread, const struct mapping *mapping)
{
    return (struct walk){
        .context = thread->context,
        .stack = {GENC_MAX(live_start(thread), mapping->range.start), mapping->range.end},
        .frame_limit = SIZE_MAX,
        .crosses_signals = true};
}

/* A stack need not be a whole mapping: the program may supply it, and without guards neighbours
 * merge. glibc records its start, size and guard size in three consecutive words of the thread's
 * descriptor, which lies at its end. Their offset is private, so they are recognised by value.
 * The result includes the guard, and is empty if there is no such record or `tid` is not there. */
static struct range stack_block(uintptr_t thread_pointer, pid_t tid, const struct mapping *mapping,
                                size_t *guard_bytes)
{
    struct range block = {0};
    if (!range_holds(mapping->range, thread_pointer) || thread_pointer % ABI_DESCRIPTOR_ALIGNMENT ||
        !probe_readable(thread_pointer) ||
        !probe_readable(thread_pointer + ABI_DESCRIPTOR_BYTES - 1))
        return block;
    const uintptr_t *words = (const uintptr_t *)thread_pointer;
    if (words[0] != thread_pointer)
        return block;
    bool has_tid = false;
    for (size_t i = 1; i < ABI_DESCRIPTOR_BYTES / sizeof *words - 2; i++) {
        has_tid |= (pid_t)words[i] == tid;
        uintptr_t end = words[i] + words[i + 1];
        if (end - thread_pointer - ABI_DESCRIPTOR_BYTES < DESCRIPTOR_REACH_BYTES &&
            end <= mapping->range.end && words[i] < thread_pointer && words[i + 2] < words[i + 1] &&
            words[i + 2] % PAGE_BYTES == 0 && words[i] + words[i + 2] >= mapping->range.start) {
            *guard_bytes = words[i + 2];
            return has_tid ? (struct range){words[i], end} : block;
        }
    }
    return block;
}

/* Only a thread that glibc made has its descriptor in its stack, after a fork as well. */
struct range stacks_own(const struct stopped_thread *thread)
{
    extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */
    const struct mapping *mapping = mappings_find(thread->thread_pointer);
    struct range block = {0};
    if (mapping)
        block = stack_block(thread->thread_pointer, thread->tid, mapping, &(size_t){0});
    if (range_bytes(block))
        return range_overlap(block, mapping->range);
    mapping = mappings_find((uintptr_t)__libc_stack_end);
    return mapping ? mapping->range : block;
}

struct stack stacks_measure(const struct stopped_thread *thread, bool precise)
{
    GENC_ASSERT(world_is_stopped());
    uintptr_t sp = abi_stack_pointer(thread->context);
    const struct mapping *mapping = mappings_find(sp);
    if (!mapping)
        return (struct stack){0};
    struct walk walk = walk_for(thread, mapping);
    struct range block = stack_block(thread->thread_pointer, thread->tid, mapping, &(size_t){0});
    struct range dead = {sp - ABI_RED_ZONE_BYTES, walk.stack.start};
    dead = range_overlap(dead, mapping->range);
    enum walk_end proof = WALK_AT_CLONE;
    if (!range_holds(block, sp)) {
        if (strcmp(mapping->name, "[stack]") != 0)
            return (struct stack){walk.stack, dead};
        block = mapping->range;
        proof = WALK_AT_START;
    }
    walk.stack = range_overlap(walk.stack, block);
    if (precise)
        unwind_walk(&walk);
    else
        walk.end = walk_cheaply(&walk, thread->tid);
    if (walk.end == proof)
        dead = (struct range){block.start, walk.stack.start};
    return (struct stack){walk.stack, dead};
}

/* Only a stack of glibc's own has a guard. Since glibc 2.42 that is no mapping of its own, so one
 * mapping may hold many stacks. */
uintptr_t stacks_next_down(const struct mapping *mapping, struct range *stack)
{
    uintptr_t end = stack->start;
    if (mapping->inode || !(mapping->protection & PROT_WRITE) || end <= mapping->range.start)
        return 0;
    for (uintptr_t pointer = end - ABI_DESCRIPTOR_BYTES; end - pointer <= PAGE_BYTES;
         pointer -= ABI_DESCRIPTOR_ALIGNMENT) {
        size_t guard_bytes = 0;
        struct range block = stack_block(pointer, 0, mapping, &guard_bytes);
        if (block.end == end && guard_bytes) {
            *stack = range_overlap(block, mapping->range);
            return pointer;
        }
    }
    return 0;
}

/* Joining a thread sets its id to -1, and detaching it adds a third pointer to its descriptor. */
static bool is_given_up(uintptr_t thread_pointer)
{
    const uintptr_t *words = (const uintptr_t *)thread_pointer;
    size_t self_count = 0;
    for (size_t i = 0; i < ABI_DESCRIPTOR_BYTES / sizeof *words; i++)
        self_count += words[i] == thread_pointer;
    return self_count > 2 || *(const pid_t *)(thread_pointer + ABI_DESCRIPTOR_TID_OFFSET) == -1;
}

struct range stacks_ended_frames(struct range stack, uintptr_t pointer)
{
    if (is_given_up(pointer))
        return (struct range){stack.start, pointer};
    /* The outermost return address is never overwritten. TLS lies above it. */
    size_t reach_bytes = segments_get()->tls_bytes + TLS_SURPLUS_BYTES;
    for (uintptr_t slot = pointer; slot >= stack.start && pointer - slot < reach_bytes;
         slot -= sizeof slot)
        if (probe_readable(slot) && unwind_is_thread_exit(*(const uintptr_t *)slot))
            return (struct range){stack.start, slot};
    return (struct range){0};
}

/* The table of TLS blocks, which glibc keeps with the stack, is named before the id. */
struct range stacks_ended_descriptor(uintptr_t pointer)
{
    if (!is_given_up(pointer))
        return (struct range){0};
    return (struct range){pointer + ABI_DESCRIPTOR_TID_OFFSET, pointer + ABI_DESCRIPTOR_BYTES};
}

uintptr_t stacks_frame_at(const struct stopped_thread *thread, uintptr_t address)
{
    const struct mapping *mapping = mappings_find(abi_stack_pointer(thread->context));
    if (!mapping)
        return 0;
    struct walk walk = walk_for(thread, mapping);
    if (!range_holds(walk.stack, address))
        return 0;
    walk.target = GENC_MAX(address, abi_stack_pointer(thread->context));
    unwind_walk(&walk);
    return walk.end == WALK_AT_TARGET ? walk.pc : 0;
}
