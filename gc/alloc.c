#include "gc/alloc.h"

#include "base/options.h"
#include "base/window.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "gc/heap/large.h"
#include "gc/heap/reentry.h"
#include "gc/heap/span.h"
#include "gc/trim.h"
#include "scan/stop/wipe.h"

#include <errno.h>

static bool is_ready;

void alloc_apply_options(void)
{
    if (options.collect_every_bytes)
        site_disable_fast_path();
    if (options.free == FREE_DEFER)
        heap_disable_fast_free();
}

void alloc_init(void)
{
    if (GENC_LIKELY(__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE)))
        return;
    heap_init();
    alloc_apply_options();
    __atomic_store_n(&is_ready, true, __ATOMIC_RELEASE);
}

/* Threads add to the total in steps, to keep its cache line quiet. */
static GENC_NOINLINE void count_towards_forced_cycle(size_t bytes)
{
    static GENC_THREAD_LOCAL size_t own_bytes;
    static size_t total_bytes;
    size_t every_bytes = options.collect_every_bytes;
    own_bytes += GENC_MIN(GENC_MAX(bytes, 1), every_bytes);
    if (own_bytes < GENC_MIN(every_bytes / 64, 4 * KIB))
        return;
    size_t after_bytes = GENC_ADD(total_bytes, own_bytes);
    bool due = after_bytes / every_bytes != (after_bytes - own_bytes) / every_bytes;
    own_bytes = 0;
    if (due)
        collect_force();
}

GENC_INLINE void *try_request(const struct alloc_request *request, size_t bytes)
{
    unsigned class_index = class_for(bytes, GENC_MAX(request->alignment_bytes, GRANULE_BYTES));
    if (class_index == CLASS_LARGE) {
        collect_poll(GENC_MIN(bytes, WINDOW_BYTES));
        trim_poll(0);
        return large_alloc(bytes, request->alignment_bytes, request->zeroed, request->site);
    }
    void *block =
        bin_pop_as(&tlab_here.bins[class_index], class_index, request->site, request->zeroed);
    if (block)
        return block;
    collect_poll(0);
    trim_poll(0);
    block = tlab_alloc(class_index, request->site, request->zeroed);
    /* The refill's dead frames name its slots, and one stale word keeps a whole dead queue. */
    wipe_shallow();
    return block;
}

/* Other threads may take what the cycles reclaim, so the attempts start over while a fair share of
 * the heap comes free. They are counted, because a request may never find its room in one piece. */
static GENC_COLD void *retry_request(const struct alloc_request *request, size_t bytes)
{
    enum { ROUNDS = 64, FAIR_SHARE = 50 };
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t before_bytes = GENC_LOAD(counters.reclaimed_bytes);
        for (unsigned attempt = 0; collect_for_allocation(bytes, attempt); attempt++) {
            void *block = try_request(request, bytes);
            if (block)
                return block;
        }
        uint64_t gained_bytes = GENC_LOAD(counters.reclaimed_bytes) - before_bytes;
        if (gained_bytes <= GENC_MAX(bytes, heap_used_bytes() / FAIR_SHARE))
            break;
    }
    errno = ENOMEM;
    return NULL;
}

void *alloc_with_room(const struct alloc_request *request, size_t reserved_bytes)
{
    alloc_init();
    if (GENC_UNLIKELY(heap_lock_depth))
        return reentry_alloc(request->bytes, request->alignment_bytes);
    if (GENC_UNLIKELY(options.collect_every_bytes))
        count_towards_forced_cycle(request->bytes);
    void *block = try_request(request, reserved_bytes);
    if (GENC_UNLIKELY(!block))
        block = retry_request(request, request->bytes);
    return block;
}

void *alloc_block(const struct alloc_request *request)
{
    return alloc_with_room(request, request->bytes);
}
