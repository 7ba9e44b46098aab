#include "gc/heap/heap.h"

#include "base/lock.h"
#include "base/options.h"
#include "base/section.h"
#include "base/window.h"

struct heap heap;

GENC_THREAD_LOCAL unsigned heap_lock_depth;
static GENC_THREAD_LOCAL bool holds_all_locks;

static bool frees_slowly;
static void (*usage_observer)(struct heap_totals totals);

/* Each table grows in place, in a part of the own window. */
static struct table {
    enum window_part part;
    size_t offset_bytes;
    size_t bytes_per_unit;
    size_t mapped_bytes;
} tables[] = {
    {WINDOW_UNITS, 0, sizeof(struct unit), 0},
    {WINDOW_SPANS, 0, sizeof(struct span), 0},
    {WINDOW_FLAGS, 0, 1, 0},
    {WINDOW_FLAGS, 16 * MIB, 1, 0},
    {WINDOW_FLAGS, 32 * MIB, 1, 0},
    {WINDOW_FLAGS, 64 * MIB, sizeof(struct unit_heat), 0},
    {WINDOW_CARDS, 0, UNIT_BYTES / PAGE_BYTES, 0},
    {WINDOW_FLAGS, 48 * MIB, 1, 0},
};

static void *table_start(size_t index)
{
    return (void *)(window_part(tables[index].part).start + tables[index].offset_bytes);
}

void heap_init(void)
{
    static struct lock lock;
    static bool ready;
    if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
        return;
    section_enter();
    lock_acquire(&lock);
    if (!ready) {
        options_init();
        class_init();
        heap.start = window_heap().start;
        heap.units = table_start(0);
        heap.spans = table_start(1);
        heap.span_flags = table_start(2);
        heap.unit_is_free = table_start(3);
        heap.unit_backing = table_start(4);
        heap.unit_heat = table_start(5);
        heap.cards = table_start(6);
        heap.region_is_huge = table_start(7);
        __atomic_store_n(&ready, true, __ATOMIC_RELEASE);
    }
    lock_release(&lock);
    section_leave();
}

void heap_clear_units(size_t first, size_t count)
{
    static slot_word free_word;
    for (size_t index = first; index < first + count; index++)
        heap.units[index] = (struct unit){.words = &free_word};
}

bool heap_extend_tables(size_t bytes)
{
    size_t unit_count = bytes >> UNIT_SHIFT;
    for (size_t i = 0; i < GENC_COUNT(tables); i++) {
        struct table *table = &tables[i];
        uintptr_t start = (uintptr_t)table_start(i);
        size_t needed_bytes = align_up(unit_count * table->bytes_per_unit, PAGE_BYTES);
        if (needed_bytes <= table->mapped_bytes)
            continue;
        if (!window_map((struct range){start + table->mapped_bytes, start + needed_bytes}))
            return false;
        table->mapped_bytes = needed_bytes;
    }
    heap_clear_units(heap_unit_count(), unit_count - heap_unit_count());
    __atomic_store_n(&heap.bytes, bytes, __ATOMIC_RELEASE);
    GENC_STORE(heap.fast_free_bytes, frees_slowly ? 0 : bytes);
    return true;
}

void heap_disable_fast_free(void)
{
    heap_lock(&heap.pages_lock);
    frees_slowly = true;
    GENC_STORE(heap.fast_free_bytes, 0);
    heap_unlock(&heap.pages_lock);
}

struct heap_totals heap_totals(void)
{
    size_t used_bytes = heap_used_bytes();
    return (struct heap_totals){used_bytes, GENC_MAX(heap_span_bytes(), used_bytes) +
                                                GENC_LOAD(heap.idle_bytes)};
}

void heap_add_used(ptrdiff_t bytes)
{
    GENC_ADD(heap.used_bytes, bytes);
    void (*observer)(struct heap_totals) = GENC_LOAD(usage_observer);
    if (observer)
        observer(heap_totals());
}

void heap_observe_usage(void (*observer)(struct heap_totals totals))
{
    GENC_STORE(usage_observer, observer);
}

void heap_lock(struct lock *lock)
{
    section_enter();
    heap_lock_depth++;
    GENC_ORDER();
    if (!holds_all_locks)
        lock_acquire(lock);
}

void heap_unlock(struct lock *lock)
{
    if (!holds_all_locks)
        lock_release(lock);
    GENC_ORDER();
    heap_lock_depth--;
    section_leave();
}

bool heap_is_locked_here(void)
{
    return holds_all_locks;
}

/* The pages lock, taken last, stops counting towards the depth, so that allocation goes on. */
void heap_set_locked_here(bool holds_all)
{
    if (holds_all) {
        holds_all_locks = true;
        heap_lock_depth--;
    } else {
        heap_lock_depth++;
        holds_all_locks = false;
    }
}
