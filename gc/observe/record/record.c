#include "gc/observe/record/record.h"

#include "base/cpu.h"
#include "base/section.h"
#include "gc/collect/collect.h"
#include "gc/heap/stale.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/misuse.h"
#include "gc/observe/record/recorder.h"
#include "gc/observe/record/sampler.h"
#include "gc/observe/record/timeline.h"
#include "scan/modules/modules.h"

#include <link.h>

enum { ALLOCATIONS_PER_CLOCK_READ = 1024, SCRUBBED_STACK_BYTES = 768 };

size_t record_quick_limit_bytes;

static struct range loader;

static GENC_COLD void start(void)
{
    static struct client for_all = {.reclaimed_malloc = allocations_reclaim,
                                    .misused = misuse_note};
    static struct client for_samples = {.released = sampler_released, .misused = misuse_note};
    allocations.stacks = (unsigned)options.stacks;
    if (allocations.stacks == STACKS_AUTO)
        allocations.stacks = options.leaks[0] || options.snapshot_dir[0] ? STACKS_ALL : STACKS_NONE;
    if (allocations.stacks != STACKS_NONE && !calltree_init())
        allocations.stacks = STACKS_NONE;
    if (allocations.stacks == STACKS_NONE)
        return;
    allocations_init();
    collect_lock();
    client_attach(allocations.stacks == STACKS_ALL ? &for_all : &for_samples);
    collect_unlock();
    if (allocations.stacks == STACKS_SAMPLED)
        return;
    loader = modules_extent((uintptr_t)_r_debug.r_brk);
    allocations.wants_resizes = true;
    stale_always_zero_large();
    site_disable_fast_path();
    record_quick_limit_bytes = options.collect_every_bytes ? 0 : CLASS_TABLE_LIMIT_BYTES;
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

static GENC_NOINLINE void note_rarely(uintptr_t pc)
{
    /* The loader allocates before it maps a module, perhaps where an unloaded one was. */
    if (range_holds(loader, pc))
        calltree_refresh();
    timeline_poll();
}

/* What an allocation is known by, to reports and to the quarantine. */
struct label {
    uint32_t node;
    unsigned site;
};

GENC_INLINE struct label note_with(struct recorder *recorder, struct frame frame,
                                   struct caller caller, size_t bytes)
{
    if (GENC_UNLIKELY(recorder->clock++ % ALLOCATIONS_PER_CLOCK_READ == 0 ||
                      range_holds(loader, frame.pc)))
        note_rarely(frame.pc);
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
    struct label label =
        note_with(recorder, *frame, caller, bytes <= ALLOCATION_MAX_BYTES ? bytes : 0);
    recorder_return(recorder);
    return label;
}

/* What a slot held before would keep lost blocks reachable. */
GENC_INLINE void *erase(char *block, size_t bytes)
{
    if (bytes >= 4 * (size_t)GRANULE_BYTES)
        return memset(block, 0, align_up(bytes + 1, GRANULE_BYTES));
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
        erase(pointer, request.bytes);
    allocation_write(block.word, label.node, request.bytes);
    return pointer;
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

static GENC_NOINLINE void *refill(size_t bytes, struct label label)
{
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

    struct bin *bin = &tlab_here.bins[class_by_granule[bytes / GRANULE_BYTES]];
    const slot_word *word = bin->top[-1].word;
    char *block = bin_pop(bin, label.site);
    if (GENC_UNLIKELY(!block))
        return refill(bytes, label);
    allocation_write(word, label.node, bytes);
    return cpu_return_only(erase(block, bytes));
}

static GENC_NOINLINE void *resize(void *pointer, size_t bytes, uint32_t node)
{
    struct block old;
    if (!block_find_exact(pointer, &old))
        old = (struct block){0};
    else if (word_site(*old.word) < SITE_MALLOC)
        return alloc_resize(pointer, bytes);
    size_t old_bytes = old.word ? allocation_of(old).bytes : bytes;
    char *resized = alloc_resize(pointer, bytes);
    struct block block;
    if (!block_find((uintptr_t)resized, &block))
        return resized;
    /* What a large block gained is zero already. */
    bool is_large = unit_of(block.start)->class_index == CLASS_LARGE;
    size_t end_bytes = is_large ? GENC_MIN(bytes, old.slot_bytes) : bytes;
    if (old_bytes < end_bytes)
        memset(resized + old_bytes, 0, end_bytes - old_bytes);
    allocation_write(block.word, node, bytes);
    return resized;
}

void *record_resize(void *pointer, size_t bytes)
{
    struct frame frame = FRAME_OF_CALLER();
    if (GENC_UNLIKELY(allocations.stacks != STACKS_ALL))
        return sampler_resize(pointer, bytes, &frame);
    void *resized = resize(pointer, bytes, note(&frame, SITE_CALLER(), bytes).node);
    return resized == pointer ? resized : scrub_stack(resized);
}

size_t record_usable_bytes(const void *pointer)
{
    struct block block;
    size_t bytes = alloc_usable_bytes(pointer);
    if (allocations.stacks == STACKS_ALL && block_find_exact(pointer, &block) &&
        word_site(*block.word) >= SITE_MALLOC)
        bytes = GENC_MIN(bytes, (size_t)allocation_of(block).bytes);
    return bytes;
}
