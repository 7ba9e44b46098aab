#include "gc/heap/arena.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/sys.h"
#include "gc/heap/pages.h"
#include "gc/heap/span.h"

#include <sched.h>
#include <string.h>

enum { ARENA_MAX = 64, ARENAS_PER_CPU = 2 };

/* An arena reports to the heap's total in steps, to keep that cache line quiet. */
#define REPORT_BYTES ((ptrdiff_t)(32 * KIB))

static struct arena {
    _Alignas(64) struct lock lock;
    unsigned thread_count; /* under join_lock */
    ptrdiff_t unreported_bytes;
    struct shelf {
        uint32_t current; /* the span that slots are taken from; it is not listed */
        uint32_t first;   /* of the spans with room */
    } shelves[CLASS_COUNT];
} arenas[ARENA_MAX];

static struct lock join_lock;
static unsigned arena_count = 1;

static unsigned arena_limit(void)
{
    static unsigned limit;
    if (!limit) {
        cpu_set_t cpus = {0};
        sys_call(SYS_sched_getaffinity, 0, sizeof cpus, &cpus);
        unsigned cpu_count = (unsigned)CPU_COUNT(&cpus);
        limit = GENC_MIN(GENC_MAX(cpu_count, 2) * ARENAS_PER_CPU, ARENA_MAX);
    }
    return limit;
}

unsigned arena_join(void)
{
    heap_lock(&join_lock);
    unsigned best = 0;
    for (unsigned index = 1; index < arena_count; index++)
        if (arenas[index].thread_count < arenas[best].thread_count)
            best = index;
    if (arenas[best].thread_count && !heap_is_locked_here() && arena_count < arena_limit())
        best = arena_count++;
    arenas[best].thread_count++;
    heap_unlock(&join_lock);
    return best;
}

void arena_leave(unsigned arena)
{
    heap_lock(&join_lock);
    arenas[arena].thread_count--;
    heap_unlock(&join_lock);
}

static void report(struct arena *arena)
{
    GENC_ADD(heap.used_bytes, arena->unreported_bytes);
    arena->unreported_bytes = 0;
}

static void arena_unlock(struct arena *arena)
{
    if (arena->unreported_bytes >= REPORT_BYTES || arena->unreported_bytes <= -REPORT_BYTES)
        report(arena);
    heap_unlock(&arena->lock);
}

void arena_report_all(void)
{
    for (unsigned index = 0; index < GENC_LOAD(arena_count); index++) {
        heap_lock(&arenas[index].lock);
        report(&arenas[index]);
        heap_unlock(&arenas[index].lock);
    }
}

void arena_lock_heap(void)
{
    lock_acquire(&join_lock);
    for (unsigned index = 0; index < arena_count; index++) {
        lock_acquire(&arenas[index].lock);
        report(&arenas[index]);
    }
    pages_lock();
    heap_set_locked_here(true);
}

void arena_unlock_heap(void)
{
    heap_set_locked_here(false);
    pages_unlock();
    for (unsigned index = 0; index < arena_count; index++)
        lock_release(&arenas[index].lock);
    lock_release(&join_lock);
}

static void shelf_add(struct shelf *shelf, size_t index)
{
    struct span *span = &heap.spans[index];
    span->listed = true;
    span->previous = 0;
    span->next = shelf->first;
    if (span->next)
        heap.spans[span->next].previous = (uint32_t)index;
    shelf->first = (uint32_t)index;
}

static void shelf_remove(struct shelf *shelf, size_t index)
{
    struct span *span = &heap.spans[index];
    span->listed = false;
    *(span->previous ? &heap.spans[span->previous].next : &shelf->first) = span->next;
    if (span->next)
        heap.spans[span->next].previous = span->previous;
}

/* Makes `span` the current one, or a new span if it is 0. */
static bool shelf_restock(struct shelf *shelf, size_t span, unsigned arena, unsigned class_index)
{
    if (span) {
        shelf_remove(shelf, span);
        heap.spans[span].cursor = 0;
        span_prepare_refill(span);
    } else {
        pages_lock();
        span = span_new_small(class_index);
        if (span)
            heap.spans[span].arena = (uint8_t)arena;
        pages_unlock();
    }
    shelf->current = (uint32_t)span;
    return span != 0;
}

typedef uintptr_t slot_vector __attribute__((vector_size(sizeof(struct slot))));

/* Fills the `count` slots below `top` from a span that has that many free. */
static void span_take(size_t index, struct slot *top, size_t count, slot_word cached)
{
    struct span *span = &heap.spans[index];
    const struct unit unit = heap.units[index];
    size_t slot_bytes = unit.slot_bytes;
    size_t slot_count = span_slot_count(index);
    size_t first = span->cursor;
    const struct slot *bottom = top - count;
    const slot_vector step = {slot_bytes, sizeof(slot_word)};

    GENC_STORE(heap.span_flags[index], SPAN_YOUNG);
    span->free_count -= (uint16_t)count;
    for (;; first = first + WORD_GROUP < slot_count ? first + WORD_GROUP : 0) {
        slot_word *group = unit.words + first;
        char *blocks = (char *)unit.start + first * slot_bytes;
        uint32_t free =
            group_match(group, WORD_SITE_MASK, SITE_FREE) & group_slots(first, slot_count);
        if (free == UINT32_MAX && top - bottom >= WORD_GROUP) {
            for (size_t i = 0; i < WORD_GROUP; i++)
                group[i] = cached;
            slot_vector slot = {(uintptr_t)blocks, (uintptr_t)group};
#pragma GCC unroll 8
            for (size_t i = 0; i < WORD_GROUP; i++, slot += step)
                memcpy(--top, &slot, sizeof *top);
            free = 0;
        }
        for (; free && top != bottom; free &= free - 1) {
            size_t i = (size_t)__builtin_ctz(free);
            group[i] = cached;
            *--top = (struct slot){blocks + i * slot_bytes, group + i};
        }
        if (top == bottom)
            break;
    }
    span->cursor = (uint16_t)first;
}

size_t arena_take(unsigned index, unsigned class_index, struct slot *slots, size_t count,
                  unsigned state)
{
    struct arena *arena = &arenas[index];
    struct shelf *shelf = &arena->shelves[class_index];
    heap_lock(&arena->lock);
    if ((shelf->current && heap.spans[shelf->current].free_count) ||
        shelf_restock(shelf, shelf->first, index, class_index)) {
        count = GENC_MIN(count, heap.spans[shelf->current].free_count);
        span_take(shelf->current, slots + count, count, word_make(SITE_CACHED, state));
        arena->unreported_bytes += (ptrdiff_t)(count * size_classes[class_index].slot_bytes);
    } else {
        count = 0;
    }
    arena_unlock(arena);
    return count;
}

static void delete_span(size_t span)
{
    pages_lock();
    span_delete(span);
    pages_unlock();
}

/* A span is listed once an eighth of it is free, so that each visit finds a batch. Returns
 * whether the span was deleted. */
GENC_INLINE bool span_gain(struct arena *arena, size_t index, size_t freed_count)
{
    struct span *span = &heap.spans[index];
    unsigned class_index = heap.units[index].class_index;
    const struct size_class *class = &size_classes[class_index];
    struct shelf *shelf = &arena->shelves[class_index];

    arena->unreported_bytes -= (ptrdiff_t)(freed_count * class->slot_bytes);
    span->free_count += (uint16_t)freed_count;
    if (shelf->current == index || span->free_count <= class->slot_count / 8)
        return false;
    GENC_CHECK(span->free_count <= class->slot_count);
    if (span->free_count == class->slot_count && !GENC_LOAD(heap.is_marking)) {
        if (span->listed)
            shelf_remove(shelf, index);
        delete_span(index);
        return true;
    }
    if (!span->listed)
        shelf_add(shelf, index);
    return false;
}

bool arena_open_span(unsigned index, unsigned class_index)
{
    struct arena *arena = &arenas[index];
    struct shelf *shelf = &arena->shelves[class_index];
    heap_lock(&arena->lock);
    size_t previous = shelf->current;
    bool opened = shelf_restock(shelf, 0, index, class_index);
    if (previous)
        span_gain(arena, previous, 0);
    arena_unlock(arena);
    return opened;
}

void arena_give(const struct slot *slots, size_t count)
{
    struct arena *locked = NULL;
    bool deleted = false;
    for (const struct slot *end = slots + count; slots < end;) {
        size_t span = span_of((uintptr_t)slots->block);
        struct arena *arena = &arenas[heap.spans[span].arena];
        if (arena != locked) {
            if (locked)
                arena_unlock(locked);
            heap_lock(&arena->lock);
            locked = arena;
        }
        const struct slot *first = slots;
        uintptr_t unit_start = align_down((uintptr_t)first->block, UNIT_BYTES);
#pragma GCC unroll 4
        do
            *slots->word = SITE_FREE;
        while (++slots < end && (uintptr_t)slots->block - unit_start < UNIT_BYTES);
        deleted |= span_gain(arena, span, (size_t)(slots - first));
    }
    if (locked)
        arena_unlock(locked);
    if (deleted)
        pages_trim();
}

static bool starts_small_span(size_t span, unsigned arena)
{
    return heap.units[span].start == unit_address(span) &&
           heap.units[span].class_index != CLASS_LARGE && heap.spans[span].arena == arena;
}

bool arena_lock_span(size_t span)
{
    unsigned arena = GENC_LOAD(heap.spans[span].arena);
    heap_lock(&arenas[arena].lock);
    pages_lock();
    bool valid = starts_small_span(span, arena);
    pages_unlock();
    if (!valid)
        heap_unlock(&arenas[arena].lock);
    return valid;
}

void arena_unlock_span(size_t span, size_t freed_count)
{
    struct arena *arena = &arenas[heap.spans[span].arena];
    span_gain(arena, span, freed_count);
    arena_unlock(arena);
}

void arena_trim(void)
{
    for (unsigned index = 0; index < GENC_LOAD(arena_count); index++) {
        struct arena *arena = &arenas[index];
        heap_lock(&arena->lock);
        for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
            size_t span = arena->shelves[class_index].current;
            arena->shelves[class_index].current = 0;
            if (span)
                span_gain(arena, span, 0);
        }
        arena_unlock(arena);
    }
}
