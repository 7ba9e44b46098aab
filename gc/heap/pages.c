#include "gc/heap/pages.h"

#include "base/lock.h"
#include "base/options.h"
#include "base/window.h"
#include "gc/heap/backing.h"
#include "gc/heap/heap.h"
#include "gc/heap/paging.h"

#include <string.h>

enum { HINTS = 8 };

static struct lock lock;

/* No free run of 2^i units or more starts below hints[i]. */
static size_t hints[HINTS];

void pages_lock(void)
{
    heap_lock(&lock);
}

void pages_unlock(void)
{
    heap_unlock(&lock);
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
    return true;
}

static bool claim(size_t first, size_t count, size_t slot_bytes, struct range *dirty)
{
    size_t bytes = count << UNIT_SHIFT;
    if (options.max_heap_bytes && heap.span_bytes + bytes > options.max_heap_bytes)
        return false;
    if (!grow_to(first + count) || !backing_map(first, count, slot_bytes)) {
        /* Address space may be short: give up what is not in use. */
        backing_purge(true);
        if (!grow_to(first + count) || !backing_map(first, count, slot_bytes))
            return false;
    }
    memset(heap.unit_is_free + first, false, count);
    *dirty = backing_take(first, count);
    paging_note_fresh(bytes - range_bytes(*dirty), slot_bytes);
    GENC_STORE(heap.span_bytes, heap.span_bytes + bytes);
    return true;
}

size_t pages_take(size_t count, size_t alignment_bytes, size_t slot_bytes, struct range *dirty)
{
    size_t first = find_run(count, alignment_bytes);
    return claim(first, count, slot_bytes, dirty) ? first : 0;
}

bool pages_take_at(size_t first, size_t count, size_t slot_bytes, struct range *dirty)
{
    size_t limit = GENC_MIN(first + count, heap_unit_count());
    return find_unit(first, limit, false) == limit && claim(first, count, slot_bytes, dirty);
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
    backing_give(count);
}

void pages_expect(size_t bytes)
{
    pages_lock();
    backing_expect(bytes);
    pages_unlock();
}

void pages_trim(void)
{
    pages_trim_until(UINT64_MAX);
}

void pages_trim_until(uint64_t deadline_ns)
{
    if (heap_is_locked_here() || !backing_idle_bytes())
        return;
    pages_lock();
    backing_trim(deadline_ns);
    pages_unlock();
}

size_t pages_purge(void)
{
    pages_lock();
    size_t bytes = backing_purge(false);
    pages_unlock();
    return bytes;
}

size_t pages_idle_bytes(void)
{
    return backing_idle_bytes();
}
