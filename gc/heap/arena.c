#include "gc/heap/arena.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/own.h"
#include "base/sys.h"
#include "gc/heap/pages.h"
#include "gc/heap/span.h"

#include <sched.h>
#include <string.h>

enum { ARENA_MAX = 64, ARENAS_PER_CPU = 2 };

/* A class that has filled this many spans is expected to fill the next. If not, little is lost. */
enum { FILLED_SPANS = 16 };

/* An arena reports to the heap's total in steps, to keep that cache line quiet. */
#define REPORT_BYTES ((ptrdiff_t)(32 * KIB))

/* Slots come from the fullest spans first, so that the emptiest can drain. A span is listed once an
 * eighth of it is free, so that each visit finds a batch. */
enum list { LIST_FULLER, LIST_HALF, LIST_EMPTIER, LIST_TRIMMED, LIST_COUNT, LIST_NONE = UINT8_MAX };
static const uint8_t free_eighths[] = {[LIST_FULLER] = 1, [LIST_HALF] = 4, [LIST_EMPTIER] = 7};

static struct arena {
    _Alignas(64) struct lock lock;
    unsigned thread_count; /* under join_lock */
    ptrdiff_t unreported_bytes;
    size_t peak_bytes; /* of all spans, when this arena has wanted one */
    struct class_spans {
        uint32_t current; /* the span that slots are taken from; it is not listed */
        uint32_t first[LIST_COUNT];
        uint8_t filled_count; /* in a row, up to FILLED_SPANS */
    } classes[CLASS_COUNT];
} first_arena, *arenas[ARENA_MAX] = {&first_arena};

static struct lock join_lock;
static unsigned arena_count = 1, chosen_limit;
static uint8_t tick;

static unsigned count_arenas(void)
{
    return __atomic_load_n(&arena_count, __ATOMIC_ACQUIRE);
}

unsigned arena_cpu_count(void)
{
    static unsigned count;
    if (!GENC_LOAD(count)) {
        cpu_set_t cpus = {0};
        sys_call(SYS_sched_getaffinity, 0, sizeof cpus, &cpus);
        GENC_STORE(count, (unsigned)GENC_MAX(CPU_COUNT(&cpus), 2));
    }
    return GENC_LOAD(count);
}

void arena_set_limit(unsigned count)
{
    GENC_STORE(chosen_limit, count);
}

static unsigned arena_limit(void)
{
    return GENC_MIN(GENC_LOAD(chosen_limit) ?: arena_cpu_count() * ARENAS_PER_CPU, ARENA_MAX);
}

unsigned arena_join(void)
{
    heap_lock(&join_lock);
    unsigned best = 0;
    for (unsigned index = 1; index < arena_count; index++)
        if (arenas[index]->thread_count < arenas[best]->thread_count)
            best = index;
    if (arenas[best]->thread_count && !heap_is_locked_here() && arena_count < arena_limit() &&
        (arenas[arena_count] = own_alloc(sizeof(struct arena)))) {
        best = arena_count;
        __atomic_store_n(&arena_count, best + 1, __ATOMIC_RELEASE);
    }
    arenas[best]->thread_count++;
    heap_unlock(&join_lock);
    return best;
}

void arena_leave(unsigned arena)
{
    heap_lock(&join_lock);
    arenas[arena]->thread_count--;
    heap_unlock(&join_lock);
}

static void report(struct arena *arena)
{
    heap_add_used(arena->unreported_bytes);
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
    for (unsigned index = 0; index < count_arenas(); index++) {
        heap_lock(&arenas[index]->lock);
        report(arenas[index]);
        heap_unlock(&arenas[index]->lock);
    }
}

void arena_lock_heap(void)
{
    lock_acquire(&join_lock);
    for (unsigned index = 0; index < arena_count; index++) {
        lock_acquire(&arenas[index]->lock);
        report(arenas[index]);
    }
    pages_lock();
    heap_set_locked_here(true);
}

void arena_unlock_heap(void)
{
    heap_set_locked_here(false);
    pages_unlock();
    for (unsigned index = 0; index < arena_count; index++)
        lock_release(&arenas[index]->lock);
    lock_release(&join_lock);
}

static void list_remove(struct class_spans *spans, size_t index)
{
    struct span *span = &heap.spans[index];
    if (span->list == LIST_NONE)
        return;
    *(span->previous ? &heap.spans[span->previous].next : &spans->first[span->list]) = span->next;
    if (span->next)
        heap.spans[span->next].previous = span->previous;
    span->list = LIST_NONE;
    if (span->loose_pages)
        GENC_ADD(heap.loose_bytes, -(span->loose_pages * PAGE_BYTES));
    span->loose_pages = 0;
}

static void list_add(struct class_spans *spans, size_t index, enum list list)
{
    struct span *span = &heap.spans[index];
    span->list = list;
    span->listed_tick = GENC_LOAD(tick);
    span->previous = 0;
    span->next = spans->first[list];
    if (span->next)
        heap.spans[span->next].previous = (uint32_t)index;
    spans->first[list] = (uint32_t)index;
    if (list == LIST_HALF || list == LIST_EMPTIER) {
        span->loose_pages = (uint16_t)(span_loose_bytes(index) >> PAGE_SHIFT);
        GENC_ADD(heap.loose_bytes, span->loose_pages * PAGE_BYTES);
    }
}

/* Lists a span that is not current by how much of it is free, or deletes it. */
static void relist(struct class_spans *spans, size_t index)
{
    struct span *span = &heap.spans[index];
    size_t slot_count = span_slot_count(index);
    GENC_CHECK(span->free_count <= slot_count);
    list_remove(spans, index);
    if (span->free_count == slot_count && !heap_is_marking()) {
        pages_lock();
        span_delete(index);
        pages_unlock();
        return;
    }
    size_t next = 0;
    while (next < GENC_COUNT(free_eighths) &&
           span->free_count > slot_count * free_eighths[next] / 8)
        next++;
    span->relist_count =
        (uint16_t)(next < GENC_COUNT(free_eighths) ? slot_count * free_eighths[next] / 8 + 1
                                                   : slot_count);
    if (next)
        list_add(spans, index, (enum list)(next - 1));
}

static void drop_current(struct class_spans *spans)
{
    size_t span = spans->current;
    spans->current = 0;
    if (span)
        relist(spans, span);
}

static size_t fullest_listed(const struct class_spans *spans)
{
    size_t span = 0;
    for (size_t list = 0; !span && list < LIST_COUNT; list++)
        span = spans->first[list];
    return span;
}

/* A block that grows through the classes leaves an empty span in each. They are given up only for a
 * new peak, or two classes could take each other's span for ever. */
static void drop_empty_spans(struct arena *arena, size_t wanted_bytes)
{
    if (heap_span_bytes() + wanted_bytes <= arena->peak_bytes)
        return;
    arena->peak_bytes = heap_span_bytes() + wanted_bytes;
    for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
        struct class_spans *spans = &arena->classes[class_index];
        if (spans->current &&
            heap.spans[spans->current].free_count == size_classes[class_index].slot_count)
            drop_current(spans);
    }
}

/* Makes `span` the current one, or a new span if it is 0. */
static bool make_current(size_t span, unsigned arena, unsigned class_index)
{
    struct class_spans *spans = &arenas[arena]->classes[class_index];
    spans->filled_count = spans->current ? GENC_MIN(spans->filled_count + 1, FILLED_SPANS) : 0;
    drop_current(spans);
    if (span) {
        list_remove(spans, span);
    } else {
        pages_lock();
        span = span_new_small(class_index);
        if (span)
            heap.spans[span].arena = (uint8_t)arena;
        pages_unlock();
        if (!span)
            return false;
    }
    heap.spans[span].list = LIST_NONE;
    heap.spans[span].relist_count = UINT16_MAX;
    heap.spans[span].cursor = 0;
    span_prepare_refill(span, spans->filled_count == FILLED_SPANS);
    spans->current = (uint32_t)span;
    return true;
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
    struct arena *arena = arenas[index];
    struct class_spans *spans = &arena->classes[class_index];
    heap_lock(&arena->lock);
    bool has_room = spans->current && heap.spans[spans->current].free_count;
    if (!has_room && !fullest_listed(spans))
        drop_empty_spans(arena, size_classes[class_index].unit_count * UNIT_BYTES);
    if (has_room || make_current(fullest_listed(spans), index, class_index)) {
        count = GENC_MIN(count, heap.spans[spans->current].free_count);
        span_take(spans->current, slots + count, count, word_make(SITE_CACHED, state));
        arena->unreported_bytes += (ptrdiff_t)(count * size_classes[class_index].slot_bytes);
    } else {
        count = 0;
    }
    arena_unlock(arena);
    return count;
}

GENC_INLINE void span_gain(struct arena *arena, size_t index, size_t freed_count)
{
    GENC_ASSERT(lock_is_held(&arena->lock));
    struct span *span = &heap.spans[index];
    const struct unit *unit = &heap.units[index];
    arena->unreported_bytes -= (ptrdiff_t)(freed_count * unit->slot_bytes);
    span->free_count += (uint16_t)freed_count;
    if (span->free_count >= span->relist_count)
        relist(&arena->classes[unit->class_index], index);
}

bool arena_open_span(unsigned index, unsigned class_index)
{
    heap_lock(&arenas[index]->lock);
    bool opened = make_current(0, index, class_index);
    arena_unlock(arenas[index]);
    return opened;
}

void arena_give(const struct slot *slots, size_t count)
{
    struct arena *locked = NULL;
    for (const struct slot *end = slots + count; slots < end;) {
        size_t span = span_of((uintptr_t)slots->block);
        struct arena *arena = arenas[heap.spans[span].arena];
        if (!locked || arena != locked) {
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
        span_gain(arena, span, (size_t)(slots - first));
    }
    if (locked)
        arena_unlock(locked);
}

static bool starts_small_span(size_t span, unsigned arena)
{
    return heap.units[span].start == unit_address(span) &&
           heap.units[span].class_index != CLASS_LARGE && heap.spans[span].arena == arena;
}

bool arena_lock_span(size_t span)
{
    unsigned arena = GENC_LOAD(heap.spans[span].arena);
    heap_lock(&arenas[arena]->lock);
    pages_lock();
    bool valid = starts_small_span(span, arena);
    pages_unlock();
    if (!valid)
        heap_unlock(&arenas[arena]->lock);
    return valid;
}

void arena_unlock_span(size_t span, size_t freed_count)
{
    struct arena *arena = arenas[heap.spans[span].arena];
    span_gain(arena, span, freed_count);
    arena_unlock(arena);
}

void arena_trim(void)
{
    for (unsigned index = 0; index < count_arenas(); index++) {
        heap_lock(&arenas[index]->lock);
        for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++)
            drop_current(&arenas[index]->classes[class_index]);
        arena_unlock(arenas[index]);
    }
}

void arena_tick(void)
{
    GENC_ADD(tick, 1);
    arena_trim();
}

/* A trimmed span is listed anew at its next free slot. One that an open cycle has kept empty is
 * listed anew by the sweep. */
static size_t trim_list(struct class_spans *spans, enum list list, enum arena_reach reach,
                        size_t *budget_bytes)
{
    size_t bytes = 0;
    for (size_t index = spans->first[list], next; index && *budget_bytes; index = next) {
        struct span *span = &heap.spans[index];
        next = span->next;
        if (reach == ARENA_STALE && (uint8_t)(GENC_LOAD(tick) - span->listed_tick) < 2)
            continue;
        *budget_bytes = size_minus(*budget_bytes, span_loose_bytes(index) + PAGE_BYTES);
        bytes += span_return_pages(index);
        list_remove(spans, index);
        list_add(spans, index, LIST_TRIMMED);
        span->relist_count = (uint16_t)GENC_MIN(span->free_count + 1U, span_slot_count(index));
    }
    return bytes;
}

size_t arena_return_pages(enum arena_reach reach, size_t *budget_bytes)
{
    size_t bytes = 0;
    for (int list = LIST_EMPTIER; list >= (reach == ARENA_ALL ? LIST_FULLER : LIST_HALF); list--) {
        for (unsigned index = 0; *budget_bytes && index < count_arenas(); index++) {
            heap_lock(&arenas[index]->lock);
            for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++)
                bytes += trim_list(&arenas[index]->classes[class_index], (enum list)list, reach,
                                   budget_bytes);
            arena_unlock(arenas[index]);
        }
    }
    return bytes;
}
