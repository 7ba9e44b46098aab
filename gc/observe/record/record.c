#include "gc/observe/record/record.h"

#include "base/check.h"
#include "base/cpu.h"
#include "base/section.h"
#include "base/window.h"
#include "gc/collect/collect.h"
#include "gc/free.h"
#include "gc/heap/stale.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/ignore.h"
#include "gc/observe/record/misuse.h"
#include "gc/observe/record/profile.h"
#include "gc/observe/record/recorder.h"
#include "gc/observe/record/sampler.h"
#include "gc/observe/record/timeline.h"
#include "scan/modules/modules.h"

#include <link.h>

enum { SCRUBBED_STACK_BYTES = 768 };

size_t record_quick_limit_bytes;

static struct range loader;
static bool has_extras; /* a profile is recorded, or some thread has had its blocks ignored */
static GENC_THREAD_LOCAL unsigned ignoring_depth;

static void on_reclaimed(struct block block)
{
    if (allocations.stacks == STACKS_ALL)
        allocations_reclaim(block);
}

static void on_free(void *pointer)
{
    struct block block;
    if (block_find_exact(pointer, &block))
        profile_freed(block.word, allocation_of(block));
}

/* Collector's lock held. A thread that is in the middle of a call may finish it in the old mode. */
static GENC_COLD bool switch_to(unsigned stacks)
{
    static struct client clients[] = {
        [STACKS_NONE] = {.misused = misuse_note},
        [STACKS_SAMPLED] = {.released = sampler_released},
        [STACKS_ALL] = {.reclaimed_malloc = on_reclaimed},
    };
    static bool is_attached[GENC_COUNT(clients)];
    if (stacks != STACKS_NONE && !calltree_init())
        return false;
    for (unsigned i = 0; i < GENC_COUNT(clients); i++)
        if (!is_attached[i] && (i == STACKS_NONE || i == stacks)) {
            is_attached[i] = true;
            client_attach(&clients[i]);
        }
    bool is_all = stacks == STACKS_ALL;
    loader = modules_extent((uintptr_t)_r_debug.r_brk);
    heap_observe_usage(timeline_note);
    sampler_stop();
    allocations_reset();
    GENC_STORE(allocations.stacks, stacks);
    GENC_STORE(allocations.wants_resizes, is_all);
    bool is_forced = options.collect_every_bytes;
    GENC_STORE(record_quick_limit_bytes, is_all && !is_forced ? CLASS_TABLE_LIMIT_BYTES : 0);
    if (is_all)
        site_disable_fast_path();
    else if (!is_forced)
        site_enable_fast_path();
    return true;
}

static GENC_COLD void start(void)
{
    unsigned stacks = options.profile ? STACKS_ALL : (unsigned)options.stacks;
    if (stacks == STACKS_AUTO)
        stacks = options.leaks[0] || options.snapshot_dir[0] ? STACKS_ALL : STACKS_NONE;
    if (stacks == STACKS_NONE)
        return;
    collect_lock();
    allocations.is_exact = switch_to(stacks) && stacks == STACKS_ALL;
    collect_unlock();
    if (allocations.is_exact)
        stale_always_zero_large();
    allocations.is_profiled = has_extras = allocations.is_exact && options.profile;
    if (allocations.is_profiled)
        alloc_observe_frees(on_free);
}

const char *record_change(unsigned stacks)
{
    GENC_ASSERT(collect_is_locked_here());
    if (stacks == STACKS_AUTO || stacks == allocations.stacks)
        return NULL;
    if (allocations.is_exact)
        return "it has recorded all stacks from its start, and the sizes that malloc_usable_size "
               "gave depend on them";
    return switch_to(stacks) ? NULL : "there is no memory for stacks";
}

void record_ignore_allocations(bool starts)
{
    if (starts && GENC_LOAD(allocations.stacks) == STACKS_ALL)
        GENC_STORE(has_extras, true);
    ignoring_depth += starts ? 1 : -(ignoring_depth > 0);
}

void record_after_fork(void)
{
    if (!calltree.node_count)
        return;
    allocations_after_fork();
    recorder_after_fork();
    misuse_after_fork();
    profile_after_fork();
    if (allocations.stacks == STACKS_SAMPLED)
        sampler_after_fork();
}

void record_init(void)
{
    static bool is_ready;
    if (GENC_LIKELY(__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE)))
        return;
    alloc_init();
    start();
    __atomic_store_n(&is_ready, true, __ATOMIC_RELEASE);
}

/* A copy of the block's address in a dead frame could end up inside a live one, and hide a leak. */
static GENC_NOINLINE void *scrub_stack(void *block)
{
    char dead[SCRUBBED_STACK_BYTES];
    memset(dead, 0, sizeof dead);
    __asm__ volatile("" : : "r"(dead) : "memory");
    return cpu_return_only(block);
}

/* What an allocation is known by, to reports and to the quarantine. */
struct label {
    uint32_t node;
    unsigned site;
};

GENC_INLINE struct label note_with(struct recorder *recorder, struct frame frame,
                                   struct caller caller, size_t bytes)
{
    /* The loader allocates before it maps a module, perhaps where an unloaded one was. */
    if (GENC_UNLIKELY(range_holds(loader, frame.pc)))
        calltree_refresh();
    struct recent_stack *stack = recent_find(&recorder->recent, frame);
    if (GENC_UNLIKELY(!stack->site))
        stack->site = (uint16_t)site_of(caller, bytes);
    recorder_count(recorder, stack->node, bytes);
    return (struct label){stack->node, stack->site};
}

static GENC_NOINLINE struct label note(const struct frame *frame, struct caller caller,
                                       size_t bytes)
{
    struct recorder *recorder = recorder_borrow();
    if (!recorder)
        return (struct label){STACK_EMPTY, site_of(caller, bytes)};
    /* A request that is bound to fail would swamp the total. */
    struct label label = note_with(recorder, *frame, caller, bytes < WINDOW_BYTES ? bytes : 0);
    recorder_return(recorder);
    return label;
}

static GENC_NOINLINE void *note_extras(void *pointer, uint32_t node, size_t bytes)
{
    if (allocations.is_profiled)
        profile_allocated(block_at((uintptr_t)pointer).word, node, bytes);
    if (ignoring_depth && !heap_lock_depth)
        ignore_add(pointer);
    return pointer;
}

/* What a slot held before would keep lost blocks reachable. */
GENC_INLINE void *erase(char *block, size_t bytes, unsigned class_index)
{
    if (bytes >= 4 * (size_t)GRANULE_BYTES)
        return memset(block, 0, size_classes[class_index].slot_bytes);
    size_t last = align_down(bytes, GRANULE_BYTES);
    memset(block, 0, GRANULE_BYTES);
    memset(block + align_down(last / 2, GRANULE_BYTES), 0, GRANULE_BYTES);
    memset(block + last - (last ? GRANULE_BYTES : 0), 0, GRANULE_BYTES);
    memset(block + last, 0, GRANULE_BYTES);
    return block;
}

static GENC_NOINLINE void *alloc_slowly(struct alloc_request request, struct label label)
{
    request.site = label.site;
    void *pointer = alloc_block(&request);
    struct block block;
    if (!block_find((uintptr_t)pointer, &block))
        return pointer;
    if (!request.zeroed && unit_of(block.start)->class_index != CLASS_LARGE)
        memset(pointer, 0, block.slot_bytes);
    allocation_write(block.word, label.node, request.bytes);
    return has_extras ? note_extras(pointer, label.node, request.bytes) : pointer;
}

void *record_alloc(size_t bytes, struct caller caller, size_t alignment_bytes, bool zeroed)
{
    struct frame frame = FRAME_OF_CALLER();
    struct alloc_request request = {bytes, alignment_bytes, zeroed, 0};
    if (allocations.stacks == STACKS_ALL)
        return scrub_stack(alloc_slowly(request, note(&frame, caller, bytes)));
    request.site = site_of(caller, bytes);
    return sampler_alloc(&request, &frame);
}

void record_collected(const void *pointer, size_t bytes, const struct frame *frame,
                      struct caller caller)
{
    allocation_write(block_at((uintptr_t)pointer).word, note(frame, caller, bytes).node, bytes);
}

static GENC_NOINLINE void *refill(size_t bytes, struct label label)
{
    section_enter();
    timeline_note(heap_totals());
    section_leave();
    return scrub_stack(alloc_slowly((struct alloc_request){.bytes = bytes}, label));
}

void *record_alloc_quickly(size_t bytes, struct caller caller)
{
    struct recorder *recorder = recorder_at_hand;
    if (GENC_UNLIKELY(!recorder))
        return record_alloc(bytes, caller, 0, true);
    section_enter();
    recorder_at_hand = NULL;
    GENC_ORDER();
    struct label label = note_with(recorder, FRAME_OF_CALLER(), caller, bytes);
    GENC_ORDER();
    recorder_at_hand = recorder;
    section_leave();

    unsigned class_index = class_by_granule[bytes / GRANULE_BYTES];
    struct bin *bin = &tlab_here.bins[class_index];
    const slot_word *word = bin->top[-1].word;
    char *block = bin_pop(bin, label.site);
    if (GENC_UNLIKELY(!block))
        return refill(bytes, label);
    allocation_write(word, label.node, bytes);
    block = erase(block, bytes, class_index);
    if (GENC_UNLIKELY(has_extras) && (allocations.is_profiled || ignoring_depth))
        block = note_extras(block, label.node, bytes);
    return cpu_return_only(block);
}

/* Erases only what the program has given up, and what is new to the block. So a program that has
 * used more of a slot than it asked for loses nothing. What a large block gains is zero already. */
static void erase_resized(struct block old, size_t old_bytes, struct block block, size_t bytes)
{
    bool has_moved = block.start != old.start;
    size_t from = has_moved ? GENC_MIN(bytes, old.slot_bytes - 1) : bytes;
    size_t to = has_moved ? block.slot_bytes : old_bytes;
    if (from < to && unit_of(block.start)->class_index != CLASS_LARGE)
        memset((char *)block.start + from, 0, to - from);
}

static GENC_NOINLINE void *resize(struct block old, size_t bytes, uint32_t node)
{
    void *pointer = (void *)old.start;
    struct allocation was = allocation_last(old);
    if (allocations.is_profiled) {
        profile_freed(old.word, was);
        allocation_write(old.word, STACK_EMPTY, 0); /* so that a move does not count it again */
    }
    void *resized = alloc_resize(pointer, bytes);
    if (!resized && !allocations.is_profiled)
        return NULL;
    struct block block = resized ? block_at((uintptr_t)resized) : old;
    if (resized && allocations.is_exact)
        erase_resized(old, was.bytes, block, bytes);
    bytes = resized ? bytes : was.bytes;
    allocation_write(block.word, node, bytes);
    if (has_extras)
        note_extras((void *)block.start, node, bytes);
    return resized;
}

void *record_resize(void *pointer, size_t bytes)
{
    struct frame frame = FRAME_OF_CALLER();
    struct block old;
    if (GENC_UNLIKELY(allocations.stacks != STACKS_ALL))
        return sampler_resize(pointer, bytes, &frame);
    if (GENC_LIKELY(!heap_lock_depth && block_find_exact(pointer, &old) &&
                    word_site(*old.word) >= SITE_MALLOC)) {
        void *resized = resize(old, bytes, note(&frame, SITE_CALLER(), bytes).node);
        return resized == pointer ? resized : scrub_stack(resized);
    }
    /* The result must not pass for the last block of its slot. */
    void *resized = alloc_resize(pointer, bytes);
    if (block_find((uintptr_t)resized, &old))
        allocation_write(old.word, STACK_EMPTY, 0);
    return resized;
}

size_t record_usable_bytes(const void *pointer)
{
    struct block block;
    size_t bytes = alloc_usable_bytes(pointer);
    if (allocations.is_exact && block_find_exact(pointer, &block))
        bytes = GENC_MIN(bytes, allocation_of(block).bytes);
    return bytes;
}
