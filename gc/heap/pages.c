#include "gc/heap/pages.h"

#include "base/check.h"
#include "base/options.h"
#include "base/window.h"
#include "gc/heap/backing.h"
#include "gc/heap/rules.h"
#include "gc/heap/word_arrays.h"

#include <string.h>

enum { HINTS = 12 };

/* No free run of 2^i units or more starts below hints[i]. */
static size_t hints[HINTS];

/* Written under the lock, and also read without it. */
static struct reserve reserve;
static size_t reserve_limit, chosen_floor_bytes, growth_bytes;

void pages_lock(void)
{
    heap_lock(&heap.pages_lock);
}

void pages_unlock(void)
{
    heap_unlock(&heap.pages_lock);
}

/* The first unit in [from, limit) that is free, or is not; otherwise `limit`. */
static size_t find_unit(size_t from, size_t limit, bool is_free)
{
    if (from >= limit)
        return limit;
    const uint8_t *found = memchr(heap.unit_is_free + from, is_free, limit - from);
    return found ? (size_t)(found - heap.unit_is_free) : limit;
}

/* The run may reach past the top of the heap. */
static size_t find_run(size_t count, size_t alignment_bytes)
{
    unsigned order = GENC_MIN(63 - (unsigned)__builtin_clzl(count), HINTS - 1);
    size_t top = heap_unit_count();
    bool hint_is_exact = false;
    for (size_t next = hints[order];;) {
        size_t run = GENC_MAX(find_unit(next, top, true), 1);
        size_t first = unit_index(align_up(unit_address(run), alignment_bytes));
        next = find_unit(run, GENC_MIN(first + count, top), false);
        if (!hint_is_exact) {
            hints[order] = run;
            hint_is_exact = next >= run + ((size_t)1 << order);
        }
        if (next == top || next == first + count)
            return first;
    }
}

static bool grow_to(size_t end)
{
    size_t top = heap_unit_count();
    if (end <= top)
        return true;
    end = align_up(end, UNITS_PER_HUGE_PAGE);
    if (end > range_bytes(window_heap()) >> UNIT_SHIFT)
        return false;
    /* The kernel is asked first, so that an absurd request does not grow the tables. */
    struct range added = unit_range(top, end - top);
    if (range_bytes(added) > GIB) {
        if (!window_map(added))
            return false;
        window_unmap(added);
    }
    if (!heap_extend_tables(end << UNIT_SHIFT))
        return false;
    memset(heap.unit_is_free + top, true, end - top);
    heap.unit_is_free[0] = false;
    heap.unit_backing[0] = BACKING_USED;
    return true;
}

static void return_idle(size_t bytes, bool may_split)
{
    size_t before_bytes = heap.idle_bytes;
    backing_return(bytes, may_split);
    reserve_note_returned(&reserve, size_minus(before_bytes, heap.idle_bytes));
    words_return(MIB / 4);
}

/* Free memory that could not serve a request makes up for it. Idle units do so only at a new peak,
 * or a steady program could lose them and need them again for ever. */
static void note_fresh(size_t bytes)
{
    static size_t peak_bytes;
    size_t floor_bytes =
        GENC_MAX(rules_growth_floor_bytes(heap_used_bytes()), GENC_LOAD(chosen_floor_bytes));
    reserve_note_fresh(&reserve, bytes);
    if (bytes && heap_loose_bytes() > floor_bytes)
        GENC_ADD(growth_bytes, bytes);
    if (bytes && heap.span_bytes > peak_bytes && heap.idle_bytes > floor_bytes)
        return_idle(bytes, false);
    peak_bytes = GENC_MAX(peak_bytes, heap.span_bytes);
    reserve_note_idle(&reserve, heap.idle_bytes);
}

static bool claim(size_t first, size_t count, unsigned site, struct range *dirty)
{
    GENC_ASSERT(heap_pages_are_locked());
    size_t bytes = count << UNIT_SHIFT;
    if (options.max_heap_bytes && heap.span_bytes + bytes > options.max_heap_bytes)
        return false;
    if (!grow_to(first + count) || !backing_map(first, count, site)) {
        /* Address space may be short: give up what is not in use. */
        backing_unmap_free();
        if (!grow_to(first + count) || !backing_map(first, count, site))
            return false;
    }
    memset(heap.unit_is_free + first, false, count);
    *dirty = backing_take(first, count);
    GENC_STORE(heap.span_bytes, heap.span_bytes + bytes);
    note_fresh(bytes - range_bytes(*dirty));
    return true;
}

size_t pages_take(size_t count, size_t alignment_bytes, unsigned site, struct range *dirty)
{
    size_t first = find_run(count, alignment_bytes);
    return claim(first, count, site, dirty) ? first : 0;
}

bool pages_take_at(size_t first, size_t count, unsigned site, struct range *dirty)
{
    size_t limit = GENC_MIN(first + count, heap_unit_count());
    return find_unit(first, limit, false) == limit && claim(first, count, site, dirty);
}

void pages_give(size_t first, size_t count)
{
    memset(heap.unit_is_free + first, true, count);
    /* A free run just below either is shorter than 2^i or already starts at or above the hint. */
    for (unsigned order = 0; order < HINTS; order++) {
        size_t reach = ((size_t)1 << order) - 1;
        hints[order] = GENC_MIN(hints[order], first > reach ? first - reach : 0);
    }
    GENC_STORE(heap.span_bytes, heap.span_bytes - (count << UNIT_SHIFT));
    backing_give(first, count);
    reserve_note_idle(&reserve, heap.idle_bytes);
}

size_t pages_floor_bytes(void)
{
    return GENC_MAX(rules_floor_bytes(heap_used_bytes()), GENC_LOAD(chosen_floor_bytes));
}

void pages_set_floor(size_t bytes)
{
    GENC_STORE(chosen_floor_bytes, bytes);
}

static size_t excess_bytes(void)
{
    size_t limit_bytes = GENC_LOAD(reserve_limit) ?: reserve_limit_bytes(false, SIZE_MAX);
    return reserve_excess_bytes(pages_idle_bytes(), pages_floor_bytes(),
                                GENC_MIN(GENC_LOAD(reserve.wanted_bytes), limit_bytes));
}

bool pages_trim(size_t most_bytes)
{
    if (!excess_bytes() || heap_is_locked_here())
        return false;
    pages_lock();
    return_idle(GENC_MIN(excess_bytes(), most_bytes), true);
    reserve_note_idle(&reserve, heap.idle_bytes);
    pages_unlock();
    return excess_bytes() > 0;
}

size_t pages_purge(void)
{
    pages_lock();
    backing_count_unused_parts();
    size_t bytes = heap.idle_bytes;
    backing_return(bytes, true);
    words_return(0);
    reserve = (struct reserve){0};
    pages_unlock();
    return bytes;
}

void pages_tick(void)
{
    pages_lock();
    size_t bytes = reserve_tick(&reserve, heap.idle_bytes, pages_floor_bytes());
    if (bytes)
        return_idle(bytes, true);
    reserve_note_idle(&reserve, heap.idle_bytes);
    pages_unlock();
}

void pages_limit_reserve(size_t bytes)
{
    GENC_STORE(reserve_limit, bytes);
}

size_t pages_take_growth(size_t least_bytes)
{
    return GENC_LOAD(growth_bytes) < least_bytes
               ? 0
               : __atomic_exchange_n(&growth_bytes, 0, __ATOMIC_RELAXED);
}
