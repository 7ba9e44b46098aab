#include "gc/observe/record/sampler.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/observe/record/allocations.h"
#include "gc/observe/record/recorder.h"
#include "gc/observe/record/timeline.h"
#include "gc/resize.h"

#define BURST_GAP_NS (4 * NS_PER_MS)
enum { BURST_ALLOCATIONS = 128, MISSES_PER_CLOCK_READ = 16 };

/* Written under the collector's lock. */
static unsigned burst_left;
static uint64_t burst_due_ns;

void sampler_released(struct block block, enum release_cause cause)
{
    if (allocation_of(block).node == STACK_EMPTY)
        return;
    if (cause == RELEASE_RECLAIMED)
        allocations_reclaim(block);
    allocation_write(block.word, STACK_EMPTY, 0);
}

static void consider_burst(void)
{
    if (sys_now_ns() < GENC_LOAD(burst_due_ns) || !collect_try_lock())
        return;
    if (!burst_left) {
        calltree_refresh();
        site_disable_fast_path();
        GENC_STORE(allocations.wants_resizes, true);
        GENC_STORE(burst_left, BURST_ALLOCATIONS);
    }
    collect_unlock();
    timeline_poll();
}

static void sample(const void *pointer, size_t bytes, uint32_t node)
{
    struct block block;
    if (!block_find((uintptr_t)pointer, &block) || !collect_try_lock())
        return;
    node = calltree_label(node, unit_of(block.start)->class_index);
    if (allocations_open(node)) {
        allocation_write(block.word, node, bytes);
        client_watch(block);
    }
    if (burst_left && GENC_ADD(burst_left, -1U) == 0) {
        GENC_STORE(burst_due_ns, sys_now_ns() + BURST_GAP_NS);
        GENC_STORE(allocations.wants_resizes, false);
        if (!options.collect_every_bytes)
            site_enable_fast_path();
    }
    collect_unlock();
}

GENC_INLINE void *offer(void *block, size_t bytes, const struct frame *frame)
{
    static GENC_THREAD_LOCAL unsigned miss_count;
    if (GENC_UNLIKELY(heap_lock_depth))
        return block;
    if (GENC_UNLIKELY(GENC_LOAD(burst_left)))
        sample(block, bytes, recorder_capture(frame));
    else if (++miss_count % MISSES_PER_CLOCK_READ == 0)
        consider_burst();
    return block;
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
