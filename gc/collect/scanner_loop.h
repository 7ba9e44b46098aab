/* The marking loop, compiled once per instruction set. The including file defines
 *   SCANNER_TARGET  the function attribute that enables its instructions, and
 *   match_bytes(bytes, size, byte)  bit i set if bytes[i] == byte, for a size from 1 to 64,
 *                                   reading nothing past `size`,
 * and puts scanner_drain and scanner_scan in a struct scanner.
 *
 * Marks are plain stores. Two markers may both take a block, which only scans it twice; a marker
 * may blacken a slot that is being freed and reused, which only keeps the new block. */
#include "gc/collect/colour.h"
#include "gc/collect/marker.h"
#include "gc/collect/pointer.h"

#include <string.h>

enum { MATCH_BYTES = 64, PREFETCH_DEPTH = 16, PREFETCH_BYTES = 512, DRAIN_BYTES = 128 * 1024 };

/* Copies of what the loop reads, which the compiler can keep in registers across byte stores. */
struct loop {
    struct marker *marker;
    struct work *top;
    const struct unit *units;
    uintptr_t heap_start;
    size_t heap_bytes;
    unsigned char window_byte;
    bool young_only;
    size_t pointer_count;
    unsigned rare_states; /* bits that call for the general path */
};

SCANNER_TARGET GENC_INLINE struct loop loop_for(struct marker *marker)
{
    return (struct loop){.marker = marker,
                         .top = marker->stack.top,
                         .units = heap.units,
                         .heap_start = heap.start,
                         .heap_bytes = heap.bytes,
                         .window_byte = pointer_window_byte(),
                         .young_only = marker->young_only,
                         .rare_states = STATE_LOST | (marker->report_watched ? STATE_WATCHED : 0)};
}

SCANNER_TARGET GENC_INLINE void follow_generally(struct loop *loop, uint64_t value,
                                                 uintptr_t source)
{
    loop->marker->stack.top = loop->top;
    marker_follow(loop->marker, value, source);
    loop->top = loop->marker->stack.top;
}

/* Does what marker_follow does, for an untagged pointer that is not near the end of its slot. */
SCANNER_TARGET GENC_INLINE void follow(struct loop *loop, uint64_t value, uintptr_t source)
{
    size_t offset = value - loop->heap_start;
    if (GENC_UNLIKELY(offset >= loop->heap_bytes)) {
        if (pointer_address(value) - loop->heap_start < loop->heap_bytes)
            follow_generally(loop, value, source);
        return;
    }
    loop->pointer_count++;
    const struct unit *unit = &loop->units[offset >> UNIT_SHIFT];
    size_t slot = unit_slot(unit, value);
    size_t slot_bytes = unit->slot_bytes;
    uintptr_t start = unit->start + slot * slot_bytes;
    if (GENC_UNLIKELY(value & POINTER_BYTES) &&
        (value + POINTER_BYTES - start >= slot_bytes ||
         (value + POINTER_BYTES) % UNIT_BYTES < POINTER_BYTES)) {
        follow_generally(loop, value, source);
        return;
    }
    if (loop->young_only &&
        heap.span_flags[(unit->start ? unit->start - loop->heap_start : 0) >> UNIT_SHIFT] ==
            SPAN_QUIET)
        return;

    slot_word *word = unit->words + slot;
    unsigned site = word_site(GENC_LOAD(*word));
    unsigned state = word_load_state(word);
    unsigned next = colour_next[state];
    if (next != state && site > SITE_CACHED) {
        if (GENC_UNLIKELY((state | next) & loop->rare_states || state_is_held(state) ||
                          loop->top == loop->marker->stack.limit)) {
            follow_generally(loop, value, source);
            return;
        }
        word_set_state(word, next);
        loop->marker->marked_bytes[state] += slot_bytes;
        *loop->top = work_for(start, slot_bytes, site);
        loop->top += site != SITE_ATOMIC;
    }
    if (state_is_young(next))
        marker_remember(source);
}

/* `found` has a bit for each window byte of the candidates from `bytes` on. They are taken last
 * first, so that the first is scanned first: structures are mostly laid out in that order. */
SCANNER_TARGET GENC_INLINE void follow_found(struct loop *loop, uint64_t found,
                                             const unsigned char *bytes, uintptr_t address,
                                             const struct layout *layout, uintptr_t block_start)
{
    while (found) {
        size_t offset = 63 - (size_t)__builtin_clzl(found);
        found ^= (uint64_t)1 << offset;
        if (layout && !layout_has_pointer_at(layout, address + offset - block_start))
            continue;
        uint64_t value;
        memcpy(&value, bytes + offset, sizeof value);
        follow(loop, value, address + offset);
    }
}

/* Bit i of the result stands for a candidate at bytes[i], in a piece of 8 to MATCH_BYTES bytes. */
SCANNER_TARGET GENC_INLINE uint64_t find_in_last(const struct loop *loop,
                                                 const unsigned char *bytes, size_t size)
{
    uint64_t whole = ((uint64_t)1 << (size - (POINTER_BYTES - 1))) - 1;
    return match_bytes(bytes, size, loop->window_byte) >> POINTER_WINDOW_BYTE & whole;
}

/* `size` is at least POINTER_BYTES. */
SCANNER_TARGET GENC_INLINE void scan(struct loop *loop, const unsigned char *bytes, size_t size,
                                     uintptr_t address, const struct layout *layout,
                                     uintptr_t block_start)
{
    size_t base = 0;
    for (; size - base >= MATCH_BYTES + POINTER_BYTES; base += MATCH_BYTES) {
        uint64_t found =
            match_bytes(bytes + base + POINTER_WINDOW_BYTE, MATCH_BYTES, loop->window_byte);
        if (!found)
            continue;
        follow_found(loop, found, bytes + base, address + base, layout, block_start);
        loop->marker->stack.top = loop->top; /* a view may be abandoned at its next load */
    }
    size_t rest = size - base;
    uint64_t found = GENC_LIKELY(rest <= MATCH_BYTES)
                         ? find_in_last(loop, bytes + base, rest)
                         : match_bytes(bytes + base + POINTER_WINDOW_BYTE,
                                       rest - (POINTER_BYTES - 1), loop->window_byte);
    follow_found(loop, found, bytes + base, address + base, layout, block_start);
}

SCANNER_TARGET static void scanner_scan(struct marker *marker, const struct view *view,
                                        const struct layout *layout, uintptr_t block_start)
{
    struct loop loop = loop_for(marker);
    if (view->size >= POINTER_BYTES)
        scan(&loop, view->bytes, view->size, view->address, layout, block_start);
    marker->stack.top = loop.top;
    marker->pointer_count += loop.pointer_count;
}

/* The last word holds the id. If the slot has been reused since it was pushed, what it holds now
 * was written since, and is scanned for that reason. Returns false if the id is not valid. */
SCANNER_TARGET GENC_INLINE bool scan_typed(struct loop *loop, uintptr_t start, size_t slot_bytes)
{
    const struct layout *layout = layout_named_in(start, slot_bytes);
    if (GENC_UNLIKELY(!layout))
        return false;
    uint64_t fields = *layout->pointers & (((uint64_t)1 << (slot_bytes / POINTER_BYTES - 1)) - 1);
    while (fields) {
        size_t word = 63 - (size_t)__builtin_clzl(fields);
        fields ^= (uint64_t)1 << word;
        follow(loop, GENC_LOAD(((const uint64_t *)start)[word]), start + word * POINTER_BYTES);
    }
    return true;
}

SCANNER_TARGET GENC_INLINE void prefetch(struct work work)
{
    const char *start = (const char *)work.start;
    size_t bytes = GENC_MIN(work.bytes & WORK_BYTES_MASK, PREFETCH_BYTES);
    __builtin_prefetch(start);
    __builtin_prefetch(start + bytes - 1);
    for (size_t offset = MATCH_BYTES; offset < bytes; offset += MATCH_BYTES)
        __builtin_prefetch(start + offset);
}

/* Entries pass through a short queue on their way from the stack, to give prefetches time. */
SCANNER_TARGET static void scanner_drain(struct marker *marker)
{
    struct loop loop = loop_for(marker);
    struct work queue[PREFETCH_DEPTH];
    size_t head = 0;
    size_t tail = 0;
    size_t scanned_bytes = 0;
    while (scanned_bytes < DRAIN_BYTES) {
        struct work work;
        if (loop.top != marker->stack.buffer.data) {
            work.start = (--loop.top)->start;
            GENC_ORDER(); /* one wide load would wait for the two stores that pushed it */
            work.bytes = loop.top->bytes;
            prefetch(work);
            queue[tail++ % PREFETCH_DEPTH] = work;
            if (tail - head < PREFETCH_DEPTH)
                continue;
        } else if (head == tail) {
            break;
        }
        work = queue[head++ % PREFETCH_DEPTH];
        if (work.bytes & WORK_TYPED) {
            work.bytes &= WORK_BYTES_MASK;
            if (scan_typed(&loop, work.start, work.bytes)) {
                scanned_bytes += work.bytes;
                continue;
            }
        }
        if (GENC_LIKELY(work.bytes <= WORK_BYTES_MASK)) {
            scan(&loop, (const void *)work.start, work.bytes, work.start, NULL, 0);
            scanned_bytes += work.bytes;
            continue;
        }
        size_t before_bytes = marker->scanned_bytes;
        marker->stack.top = loop.top;
        marker_do_special(marker, work);
        loop.top = marker->stack.top;
        if (marker->unreadable || work.bytes & WORK_RESCAN)
            break;
        scanned_bytes += marker->scanned_bytes - before_bytes;
        marker->scanned_bytes = before_bytes;
    }
    marker->stack.top = loop.top;
    marker->scanned_bytes += scanned_bytes;
    while (tail != head)
        marker_push(marker, queue[--tail % PREFETCH_DEPTH]);
}
