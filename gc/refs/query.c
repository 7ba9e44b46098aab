/* The API's questions about blocks and about the collector. */
#include "base/options.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/mark/layout.h"
#include "gc/heap/pages.h"
#include "gc/observe/record/record.h"
#include "gc/refs/compact.h"
#include "gc/refs/fail.h"
#include "gc/refs/outside.h"
#include "gc/refs/ready.h"
#include "gc/refs/watch.h"
#include "genc.h"
#include "genc_runtime.h"

#include <errno.h>

/* The pointer may be into a span that another thread is making or deleting. */
static bool find(const void *pointer, struct block *block)
{
    pages_lock();
    bool found = block_find((uintptr_t)pointer, block) && word_site(*block->word) != SITE_FREED;
    pages_unlock();
    if (!found)
        errno = EINVAL;
    return found;
}

void *genc_base(const void *pointer)
{
    struct block block;
    return find(pointer, &block) ? (void *)block.start : NULL;
}

size_t genc_size(const void *pointer)
{
    return record_usable_bytes(genc_base(pointer));
}

static GENC_NOINLINE int describe_watched(const void *start, struct genc_description *description)
{
    collect_lock();
    const struct watch *watch = watch_find(block_at((uintptr_t)start), WATCH_TRACER);
    if (watch)
        *description = (struct genc_description){GENC_KIND_TRACED, description->slot_size,
                                                 watch->run, watch->data};
    collect_unlock();
    return 0;
}

static GENC_COLD int refuse(void)
{
    return refs_fail(EINVAL);
}

/* libgc calls this for every block that it frees. */
int genc_describe(const void *block, struct genc_description *description)
{
    static const uint8_t kinds[] = {[SITE_MANAGED] = GENC_KIND_SCANNED,
                                    [SITE_TYPED] = GENC_KIND_TYPED,
                                    [SITE_ATOMIC] = GENC_KIND_ATOMIC,
                                    [SITE_MALLOC] = GENC_KIND_MALLOC};
    struct block found;
    if (GENC_UNLIKELY(!block_find_exact(block, &found)))
        return refuse();
    slot_word word = GENC_LOAD(*found.word);
    unsigned site = GENC_MIN(word_site(word), (unsigned)SITE_MALLOC);
    *description = (struct genc_description){
        .kind = kinds[site],
        .slot_size = found.slot_bytes - (site == SITE_TYPED ? sizeof(layout_id) : 0)};
    bool may_be_traced = word_state(word) & STATE_WATCHED && site == SITE_ATOMIC;
    return GENC_UNLIKELY(may_be_traced) ? describe_watched(block, description) : 0;
}

int genc_generation_of(const void *pointer)
{
    struct block block;
    if (!find(pointer, &block))
        return -1;
    unsigned state = word_load_state(block.word);
    if (state_is_new(state))
        return block.slot_bytes > options.large_bytes ? GENC_OLD : GENC_EDEN;
    return state_is_young(state) ? GENC_SURVIVOR : GENC_OLD;
}

int genc_age(const void *pointer)
{
    struct block block;
    if (!find(pointer, &block))
        return -1;
    unsigned state = word_load_state(block.word);
    if (state_is_new(state))
        return 0;
    return (int)(state_is_young(state) ? state & STATE_AGE_MASK : options.tenure_age);
}

static uint64_t read_counter(enum genc_counter counter)
{
    switch (counter) {
    case GENC_HEAP_BYTES:
        arena_report_all();
        return heap_used_bytes();
    case GENC_LIVE_BYTES:
        return counters.used_bytes;
    case GENC_RECLAIMED_BYTES:
        return counters.reclaimed_bytes;
    case GENC_OUTSIDE_BYTES:
        return outside_total_bytes();
    case GENC_MOVED_BYTES:
        return compact_moved_bytes();
    case GENC_MINOR_CYCLES:
        return counters.minor_cycles;
    case GENC_FULL_CYCLES:
        return counters.full_cycles;
    case GENC_PAUSE_TOTAL_NS:
        return counters.total_ns;
    case GENC_PAUSE_MAX_NS:
        return counters.longest_pause_ns;
    case GENC_FINALIZERS_PENDING:
        return ready_count();
    case GENC_CACHED_BYTES:
        return tlab_cached_bytes();
    case GENC_HELD_BYTES:
        return heap_span_bytes() + pages_idle_bytes();
    }
    refs_fail(EINVAL);
    return 0;
}

uint64_t genc_counter_get(enum genc_counter counter)
{
    collect_lock();
    uint64_t value = read_counter(counter);
    collect_unlock();
    return value;
}
