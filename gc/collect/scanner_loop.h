/* The marking loop, compiled once per instruction set. The including file defines
 *   SCANNER_TARGET  the function attribute that enables its instructions, and
 *   match_bytes(bytes, size, byte)  bit i set if bytes[i] == byte, for a size from 1 to 64,
 *                                   reading nothing past `size`,
 * and puts scanner_drain and scanner_scan in a struct scanner.
 *
 * It alternates between two stages: gathering candidates from a batch of blocks, and following
 * them. Neither branches on the data in the usual case, so cache misses overlap.
 *
 * Marks are plain stores. Two markers may both take a block, which only scans it twice; a marker
 * may blacken a slot that is being freed and reused, which only keeps the new block. */
#include "gc/collect/colour.h"
#include "gc/collect/marker.h"
#include "gc/collect/pointer.h"

#include <string.h>

enum {
    MATCH_BYTES = 64,
    BATCH_BLOCKS = 32,
    BATCH_CANDIDATES = 128,
    PREFETCH_BYTES = 512,
    STREAM_AHEAD_BYTES = 2048, /* the hardware does not prefetch across pages */
    DRAIN_BYTES = 128 * 1024,
};

struct candidate {
    uint64_t value;
    uintptr_t source;
};

/* Once it holds BATCH_CANDIDATES it is followed, so it has room for one more match. */
struct batch {
    struct candidate candidates[BATCH_CANDIDATES + MATCH_BYTES];
};

/* The rest of the address's slot, and of its unit, is eight bytes or less: it may be 1-based. */
SCANNER_TARGET GENC_INLINE bool is_near_end(uintptr_t address, uintptr_t start, size_t slot_bytes)
{
    return GENC_UNLIKELY(address & POINTER_BYTES) &&
           (address + POINTER_BYTES - start >= slot_bytes ||
            (address + POINTER_BYTES) % UNIT_BYTES < POINTER_BYTES);
}

/* A choice without a branch: `mask` is all ones or all zeros. */
SCANNER_TARGET GENC_INLINE void *either(size_t mask, void *chosen, void *otherwise)
{
    return (void *)(((uintptr_t)chosen & mask) | ((uintptr_t)otherwise & ~mask));
}

/* A candidate that plainly points into one slot. */
struct target {
    uintptr_t start;
    size_t slot_bytes;
    slot_word *word;
    uintptr_t source;
};

/* Finds the slots, and starts fetching their words. What is rare goes to marker_follow. */
SCANNER_TARGET GENC_INLINE struct target *locate(struct marker *marker,
                                                 const struct candidate *next,
                                                 const struct candidate *end, struct target *out,
                                                 bool young_only)
{
    /* Copies, which the compiler can keep in registers across stores. */
    const struct unit *units = heap.units;
    uintptr_t heap_start = heap.start;
    size_t heap_bytes = heap.bytes;
    for (; next < end; next++) {
        uintptr_t address = next->value;
        if (GENC_LIKELY(address - heap_start < heap_bytes)) {
            const struct unit *unit = &units[(address - heap_start) >> UNIT_SHIFT];
            struct block block = unit_block(unit, unit_slot(unit, address));
            if (GENC_LIKELY(block.start && !is_near_end(address, block.start, block.slot_bytes))) {
                if (young_only &&
                    heap.span_flags[(unit->start - heap_start) >> UNIT_SHIFT] == SPAN_QUIET)
                    continue;
                __builtin_prefetch(block.word, 1);
                out->start = block.start;
                GENC_ORDER(); /* keeps these from being merged into slower vector stores */
                out->slot_bytes = block.slot_bytes;
                GENC_ORDER();
                out->word = block.word;
                GENC_ORDER();
                out++->source = next->source;
                continue;
            }
        }
        if (heap_holds(pointer_address(address)))
            marker_follow(marker, address, next->source);
    }
    return out;
}

/* Does what marker_follow does, up to the first rare target, which it returns. The stack has room
 * for them all. */
SCANNER_TARGET GENC_INLINE const struct target *
mark_plain(struct marker *marker, const struct target *next, const struct target *end)
{
    unsigned rare_states = STATE_LOST | (marker->report_watched ? STATE_WATCHED : 0);
    struct work *top = marker->stack.top;
    slot_word unused;
    for (; next < end; next++) {
        slot_word found = GENC_LOAD(*next->word);
        unsigned state = word_state(found);
        unsigned marked = colour_next[state];
        size_t is_white = -(size_t)((marked != state) & word_is_block(found));
        if (GENC_UNLIKELY(is_white & (((state | marked) & rare_states) | state_is_held(state))))
            break;
        struct work work = work_for(next->start, next->slot_bytes, word_site(found));
        __builtin_prefetch((const void *)(work.start & is_white));
        marker->marked_bytes[state] += next->slot_bytes & is_white;
        word_set_state(either(is_white, next->word, &unused), marked);
        *top = work;
        top += is_white & (word_site(found) != SITE_ATOMIC);
        if (state_is_young(marked))
            marker_remember(next->source);
    }
    marker->stack.top = top;
    return next;
}

/* Returns the start of the batch, which is now empty. */
SCANNER_TARGET static GENC_NOINLINE struct candidate *
follow(struct marker *marker, struct batch *batch, const struct candidate *last)
{
    struct target targets[GENC_COUNT(batch->candidates)];
    const struct target *end = marker->young_only
                                   ? locate(marker, batch->candidates, last, targets, true)
                                   : locate(marker, batch->candidates, last, targets, false);
    marker->pointer_count += (size_t)(end - targets);
    for (const struct target *next = targets; next < end; next++) {
        if (marker->stack.limit - marker->stack.top > end - next)
            next = mark_plain(marker, next, end);
        if (next < end)
            marker_follow(marker, next->start, next->source);
    }
    return batch->candidates;
}

/* What is being scanned, and where its candidates go. */
struct gatherer {
    struct marker *marker;
    struct batch *batch;
    struct candidate *end;
    unsigned char window_byte;
    const struct layout *layout;
    uintptr_t block_start;
};

/* Takes the lowest bit of `found`; with none, it stores a candidate that does not count. */
SCANNER_TARGET GENC_INLINE uint64_t gather_one(struct gatherer *gatherer, uint64_t found,
                                               const unsigned char *bytes, uintptr_t address)
{
    size_t offset = found ? (size_t)__builtin_ctzl(found) : 0;
    memcpy(&gatherer->end->value, bytes + offset, POINTER_BYTES);
    GENC_ORDER(); /* keeps the two from being merged into a slower vector store */
    gatherer->end->source = address + offset;
    gatherer->end += found && (!gatherer->layout ||
                               layout_has_pointer_at(gatherer->layout,
                                                     address + offset - gatherer->block_start));
    return found & (found - 1);
}

/* Bit i of `found` stands for a candidate at bytes[i]. Most small blocks have two or fewer. */
SCANNER_TARGET GENC_INLINE void gather(struct gatherer *gatherer, uint64_t found,
                                       const unsigned char *bytes, uintptr_t address)
{
    found = gather_one(gatherer, found, bytes, address);
    do
        found = gather_one(gatherer, found, bytes, address);
    while (found);
    if (GENC_UNLIKELY(gatherer->end >= gatherer->batch->candidates + BATCH_CANDIDATES))
        gatherer->end = follow(gatherer->marker, gatherer->batch, gatherer->end);
}

/* `size` is at least POINTER_BYTES. */
SCANNER_TARGET GENC_INLINE void scan(struct gatherer *gatherer, const unsigned char *bytes,
                                     size_t size, uintptr_t address)
{
    for (; size > MATCH_BYTES; size -= MATCH_BYTES, bytes += MATCH_BYTES, address += MATCH_BYTES) {
        __builtin_prefetch(bytes + STREAM_AHEAD_BYTES);
        size_t count = GENC_MIN(size - (POINTER_BYTES - 1), MATCH_BYTES);
        uint64_t found =
            GENC_LIKELY(count == MATCH_BYTES)
                ? match_bytes(bytes + POINTER_WINDOW_BYTE, MATCH_BYTES, gatherer->window_byte)
                : match_bytes(bytes + POINTER_WINDOW_BYTE, count, gatherer->window_byte);
        if (found)
            gather(gatherer, found, bytes, address);
        if (GENC_UNLIKELY(size < MATCH_BYTES + POINTER_BYTES))
            return;
    }
    uint64_t whole = ((uint64_t)1 << (size - (POINTER_BYTES - 1))) - 1;
    gather(gatherer, match_bytes(bytes, size, gatherer->window_byte) >> POINTER_WINDOW_BYTE & whole,
           bytes, address);
}

SCANNER_TARGET static void scanner_scan(struct marker *marker, const struct view *view,
                                        const struct layout *layout, uintptr_t block_start)
{
    struct batch batch;
    struct gatherer gatherer = {marker, &batch,     batch.candidates, pointer_window_byte(),
                                layout, block_start};
    if (view->size >= POINTER_BYTES)
        scan(&gatherer, view->bytes, view->size, view->address);
    follow(marker, &batch, gatherer.end);
}

/* The last word holds the id. If the slot has been reused since it was pushed, what it holds now
 * was written since, and is scanned for that reason. Returns false if the id is not valid. */
SCANNER_TARGET GENC_INLINE bool scan_typed(struct gatherer *gatherer, uintptr_t start,
                                           size_t slot_bytes)
{
    const struct layout *layout = layout_named_in(start, slot_bytes);
    if (GENC_UNLIKELY(!layout))
        return false;
    uint64_t fields = *layout->pointers & (((uint64_t)1 << (slot_bytes / POINTER_BYTES - 1)) - 1);
    for (; fields; fields &= fields - 1) {
        const uint64_t *field = (const uint64_t *)start + __builtin_ctzl(fields);
        *gatherer->end = (struct candidate){GENC_LOAD(*field), (uintptr_t)field};
        gatherer->end += heap_holds(pointer_address(gatherer->end->value));
    }
    if (gatherer->end >= gatherer->batch->candidates + BATCH_CANDIDATES)
        gatherer->end = follow(gatherer->marker, gatherer->batch, gatherer->end);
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

/* Pops small blocks up to the first special entry, and returns how many. */
SCANNER_TARGET GENC_INLINE size_t pop_batch(struct work_stack *stack, struct work *blocks)
{
    size_t limit = GENC_MIN(work_count(stack), BATCH_BLOCKS);
    size_t count = 0;
    for (const struct work *work = stack->top - 1; count < limit; count++, work--) {
        if (GENC_UNLIKELY(work->bytes & (WORK_CAREFUL | WORK_RESCAN)))
            break;
        blocks[count].start = work->start;
        GENC_ORDER(); /* one wide load would wait for the two stores that pushed it */
        blocks[count].bytes = work->bytes;
        prefetch(blocks[count]);
    }
    stack->top -= count;
    return count;
}

SCANNER_TARGET static void scanner_drain(struct marker *marker)
{
    struct batch batch;
    struct work blocks[BATCH_BLOCKS];
    struct gatherer gatherer = {marker, &batch, batch.candidates, pointer_window_byte(), NULL, 0};
    size_t limit_bytes = marker->scanned_bytes + DRAIN_BYTES;
    while (marker->scanned_bytes < limit_bytes && work_count(&marker->stack)) {
        size_t count = pop_batch(&marker->stack, blocks);
        if (!count) {
            struct work work = *--marker->stack.top;
            marker_do_special(marker, work);
            if (marker->unreadable || work.bytes & WORK_RESCAN)
                return;
        }
        size_t scanned_bytes = 0;
        while (count-- > 0) {
            uintptr_t start = blocks[count].start;
            size_t bytes = blocks[count].bytes & WORK_BYTES_MASK;
            scanned_bytes += bytes;
            if (!(blocks[count].bytes & WORK_TYPED) || !scan_typed(&gatherer, start, bytes))
                scan(&gatherer, (const void *)start, bytes, start);
        }
        marker->scanned_bytes += scanned_bytes;
        gatherer.end = follow(marker, &batch, gatherer.end);
    }
}
