#include "gc/observe/record/sampler.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/heap/span.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/recorder.h"
#include "gc/resize.h"

#define BURST_GAP_NS (4 * NS_PER_MS)
#define BURST_GROWTH_BYTES (256 * KIB)
#define BYTES_PER_SAMPLE (256 * KIB)
#define INHERITED_MAX_BYTES (64 * MIB)
enum { BURST_ALLOCATIONS = 128, BURST_GROWTH_SHARE = 16, MISSES_PER_CLOCK_READ = 16 };

/* Written under the collector's lock. */
static unsigned burst_left;
static uint64_t burst_due_ns;
static size_t burst_due_bytes = BURST_GROWTH_BYTES;

void sampler_released(struct block block, enum release_cause cause)
{
    if (allocations.stacks != STACKS_SAMPLED || allocation_last(block).node == STACK_EMPTY)
        return;
    if (cause == RELEASE_RECLAIMED)
        allocations_reclaim(block);
    allocation_write(block.word, STACK_EMPTY, 0);
}

static bool is_burst_due(void)
{
    static GENC_THREAD_LOCAL unsigned miss_count;
    return heap_used_bytes() >= GENC_LOAD(burst_due_bytes) ||
           (++miss_count % MISSES_PER_CLOCK_READ == 0 && sys_now_ns() >= GENC_LOAD(burst_due_ns));
}

static bool is_due_by_bytes(size_t bytes)
{
    static GENC_THREAD_LOCAL size_t passed_bytes;
    passed_bytes += bytes >= PAGE_BYTES ? bytes : 0;
    bool is_due = passed_bytes >= BYTES_PER_SAMPLE;
    passed_bytes = is_due ? 0 : passed_bytes;
    return is_due;
}

static void start_burst(void)
{
    size_t used_bytes = heap_used_bytes();
    size_t due_bytes = used_bytes + GENC_MAX(BURST_GROWTH_BYTES, used_bytes / BURST_GROWTH_SHARE);
    if (used_bytes >= burst_due_bytes)
        GENC_STORE(burst_due_bytes, due_bytes);
    site_disable_fast_path();
    GENC_STORE(allocations.wants_resizes, true);
    GENC_STORE(burst_left, BURST_ALLOCATIONS);
}

void sampler_stop(void)
{
    GENC_STORE(burst_left, 0);
    GENC_STORE(burst_due_ns, sys_now_ns() + BURST_GAP_NS);
    GENC_STORE(allocations.wants_resizes, false);
}

static void sample(struct block block, size_t bytes, uint32_t node)
{
    unsigned origin = sampler_origin(word_site(*block.word), unit_of(block.start)->class_index);
    node = calltree_label(node, origin);
    if (word_site(*block.word) >= SITE_MALLOC && allocations_open(node)) {
        allocation_write(block.word, node, bytes);
        client_watch(block);
    }
    if (burst_left && GENC_ADD(burst_left, -1U) == 0) {
        sampler_stop();
        if (!options.collect_every_bytes)
            site_enable_fast_path();
    }
}

GENC_INLINE void *offer(void *pointer, size_t bytes, const struct frame *frame)
{
    struct block block;
    bool is_bursting = GENC_LOAD(burst_left);
    bool starts_burst = !is_bursting && is_burst_due();
    if (GENC_LIKELY(!is_bursting && !starts_burst && !is_due_by_bytes(bytes)) || heap_lock_depth ||
        !block_find((uintptr_t)pointer, &block))
        return pointer;
    if (!is_bursting)
        calltree_refresh();
    uint32_t node = recorder_capture(frame);
    if (!collect_try_lock())
        return pointer;
    /* The mode may have changed meanwhile. */
    if (allocations.stacks == STACKS_SAMPLED) {
        if (starts_burst && !burst_left)
            start_burst();
        sample(block, bytes, node);
    }
    collect_unlock();
    return pointer;
}

void *sampler_alloc(const struct alloc_request *request, const struct frame *frame)
{
    return offer(alloc_block(request), request->bytes, frame);
}

void *sampler_resize(void *pointer, size_t bytes, const struct frame *frame)
{
    void *block = alloc_resize(pointer, bytes);
    return block == pointer ? block : offer(block, bytes, frame);
}

static void watch_inherited(struct block block, void *unused)
{
    (void)unused;
    if (word_site(*block.word) >= SITE_MALLOC && !(word_state(*block.word) & STATE_WATCHED))
        client_watch(block);
}

void sampler_after_fork(void)
{
    if (heap_used_bytes() <= INHERITED_MAX_BYTES)
        span_each_block(watch_inherited, NULL);
}
