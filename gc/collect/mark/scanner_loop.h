/* The marking loop, compiled once per instruction set. The including file defines
 *   SCANNER_TARGET  the function attribute that enables its instructions,
 *   match_line(bytes, byte)          bit i set if bytes[i] == byte, for 64 bytes,
 *   match_between(bytes, low, high)  the same for low <= bytes[i] <= high, and
 *   match_slot(bytes, size, byte)    as match_line, for 16, 32, 48 or 64 bytes, reading nothing
 *                                    past them, and with any bits beyond,
 * and puts scanner_drain and scanner_scan in a struct scanner.
 *
 * It alternates between two stages: gathering candidates from a batch of blocks, and following
 * them. Each starts fetching what the next will need, so cache misses overlap.
 *
 * Marks are plain stores. Two markers may both take a block, which only scans it twice; a marker
 * may blacken a slot that is being freed and reused, which only keeps the new block. */
#include "gc/collect/mark/colour.h"
#include "gc/collect/mark/marker.h"
#include "gc/collect/mark/pointer.h"

#include <string.h>

enum {
    MATCH_BYTES = 64,
    LONG_BYTES = MATCH_BYTES + POINTER_BYTES - 1,
    FEW_BLOCKS = 4,
    BATCH_BLOCKS = 32,
    BATCH_CANDIDATES = 128,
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

/* A candidate that plainly points into one slot. */
struct target {
    uintptr_t start;
    size_t slot_bytes;
    slot_word *word;
    uintptr_t source;
};

/* Finds the one slot that a candidate plainly points into. Returns false if there is nothing more
 * to do: what is rare has gone to marker_follow. */
SCANNER_TARGET GENC_INLINE bool locate(struct marker *marker, struct heap_view tables,
                                       bool young_only, struct candidate candidate,
                                       struct target *out)
{
    uintptr_t address = candidate.value;
    if (GENC_LIKELY(heap_view_holds(tables, address))) {
        const struct unit *unit = heap_view_unit(tables, address);
        /* A branch, so that in a list the next load need not wait for the arithmetic. */
        bool is_plain = unit_starts_slot(unit, address, &out->word);
        out->start = address;
        out->slot_bytes = unit->slot_bytes;
        out->source = candidate.source;
        if (GENC_UNLIKELY(!is_plain)) {
            out->start = unit_block(unit, (size_t)(out->word - unit->words)).start;
            is_plain = out->start && !is_near_end(address, out->start, out->slot_bytes);
        }
        if (GENC_LIKELY(is_plain && !pointer_may_be_integer(candidate.source)))
            return !young_only || heap_view_flag(tables, unit) != SPAN_QUIET;
    }
    if (heap_holds(pointer_address(address)))
        marker_follow(marker, address, candidate.source);
    return false;
}

/* Does what marker_follow does, and returns the new top of the stack. */
SCANNER_TARGET GENC_INLINE struct work *mark(struct marker *marker, struct work *top,
                                             const struct target *target)
{
    slot_word found = GENC_LOAD(*target->word);
    unsigned state = word_state(found);
    unsigned marked = colour_next[state];
    if (state_is_young(marked))
        marker_remember(target->source);
    if (marked == state)
        return top;
    size_t slot_bytes = target->slot_bytes;
    unsigned site = word_site(found);
    if (GENC_UNLIKELY(((state | marked) & marker->rare_states) || state_is_held(state) ||
                      !word_is_block(found) || top == marker->stack.limit)) {
        marker->stack.top = top;
        marker_mark(marker, (struct block){target->start, slot_bytes, target->word});
        return marker->stack.top;
    }
    uintptr_t start = target->start;
    word_set_state(target->word, marked);
    marker->marked_bytes[state] += slot_bytes;
    if (site_is_opaque(site))
        return top;
    __builtin_prefetch((const void *)start);
    GENC_STORE(top->start, start); /* not merged into a slower vector store */
    top->bytes = work_for(start, slot_bytes, site).bytes;
    return top + 1;
}

/* Also starts fetching the words. */
SCANNER_TARGET GENC_INLINE struct target *locate_all(struct marker *marker,
                                                     const struct candidate *next,
                                                     const struct candidate *end,
                                                     struct target *out, bool young_only)
{
    struct heap_view tables = heap_view();
    for (struct target target; next < end; next++) {
        if (!locate(marker, tables, young_only, *next, &target))
            continue;
        __builtin_prefetch(target.word, 1);
        GENC_STORE(out->start, target.start); /* as in mark */
        GENC_STORE(out->slot_bytes, target.slot_bytes);
        GENC_STORE(out->word, target.word);
        out++->source = target.source;
    }
    return out;
}

/* Returns the start of the batch, which is now empty. */
SCANNER_TARGET static GENC_NOINLINE struct candidate *
follow(struct marker *marker, struct batch *batch, const struct candidate *last)
{
    struct target targets[GENC_COUNT(batch->candidates)];
    const struct target *end = marker->mode.young_only
                                   ? locate_all(marker, batch->candidates, last, targets, true)
                                   : locate_all(marker, batch->candidates, last, targets, false);
    marker->pointer_count += (size_t)(end - targets);
    struct work *top = marker->stack.top;
    for (const struct target *next = targets; next < end; next++)
        top = mark(marker, top, next);
    marker->stack.top = top;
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
    bool at_once; /* aligned candidates skip the batch */
};

/* Branches find the candidates, so a list whose nodes are alike is loaded ahead of the matching.
 * Returns those that are left. */
SCANNER_TARGET GENC_INLINE uint64_t follow_aligned(struct marker *marker, uint64_t found,
                                                   uintptr_t address)
{
    const uint64_t aligned = UINT64_MAX / UINT8_MAX;
    for (uint64_t rest = found & aligned; rest; rest >>= POINTER_BYTES, address += POINTER_BYTES) {
        if (!(rest & 1))
            continue;
        struct candidate candidate = {GENC_LOAD(*(const uint64_t *)address), address};
        struct target target;
        if (locate(marker, heap_view(), false, candidate, &target))
            marker->stack.top = mark(marker, marker->stack.top, &target);
    }
    return found & ~aligned;
}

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
    if (gatherer->at_once &&
        GENC_LIKELY(!(found = follow_aligned(gatherer->marker, found, address))))
        return;
    found = gather_one(gatherer, found, bytes, address);
    do
        found = gather_one(gatherer, found, bytes, address);
    while (found);
    if (GENC_UNLIKELY(gatherer->end >= gatherer->batch->candidates + BATCH_CANDIDATES))
        gatherer->end = follow(gatherer->marker, gatherer->batch, gatherer->end);
}

/* `size` is at least LONG_BYTES. The last match reaches back over bytes already seen. */
SCANNER_TARGET GENC_INLINE void scan_long(struct gatherer *gatherer, const unsigned char *bytes,
                                          size_t size, uintptr_t address, bool is_view)
{
    unsigned char lowest = (unsigned char)(heap_range().start >> (WINDOW_SHIFT - 8));
    unsigned char highest = (unsigned char)((heap_range().end - 1) >> (WINDOW_SHIFT - 8));
    bool has_matched = false;
    size_t left = size - (POINTER_BYTES - 1);
    for (; left >= MATCH_BYTES; left -= MATCH_BYTES, bytes += MATCH_BYTES, address += MATCH_BYTES) {
        __builtin_prefetch(bytes + STREAM_AHEAD_BYTES);
        uint64_t found = match_line(bytes + POINTER_WINDOW_BYTE, gatherer->window_byte);
        /* In compressed data, one byte would match too often for the branch to be foreseen. */
        if (has_matched)
            found &= match_between(bytes + POINTER_WINDOW_BYTE - 1, lowest, highest);
        if (found) {
            has_matched = is_view;
            gather(gatherer, found, bytes, address);
        }
    }
    uint64_t found =
        match_line(bytes + POINTER_WINDOW_BYTE + left - MATCH_BYTES, gatherer->window_byte);
    found = found >> 1 >> (MATCH_BYTES - 1 - left);
    if (found)
        gather(gatherer, found, bytes, address);
}

/* One or more whole slots. */
SCANNER_TARGET GENC_INLINE void scan_slots(struct gatherer *gatherer, uintptr_t start, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)start;
    if (size > MATCH_BYTES) {
        scan_long(gatherer, bytes, size, start, false);
        return;
    }
    uint64_t whole = ((uint64_t)1 << (size - (POINTER_BYTES - 1))) - 1;
    uint64_t found = match_slot(bytes, size, gatherer->window_byte) >> POINTER_WINDOW_BYTE;
    gather(gatherer, found & whole, bytes, start);
}

SCANNER_TARGET static void scanner_scan(struct marker *marker, const struct view *view,
                                        const struct layout *layout, uintptr_t block_start)
{
    struct batch batch;
    struct gatherer gatherer = {
        marker, &batch, batch.candidates, pointer_window_byte(), layout, block_start, false};
    marker->view = view;
    if (view->size >= LONG_BYTES) {
        scan_long(&gatherer, view->bytes, view->size, view->address, true);
    } else if (view->size >= POINTER_BYTES) {
        unsigned char line[MATCH_BYTES] = {0}; /* the window's byte is never zero */
        memcpy(line, view->bytes + POINTER_WINDOW_BYTE, view->size - (POINTER_BYTES - 1));
        gather(&gatherer, match_line(line, gatherer.window_byte), view->bytes, view->address);
    }
    follow(marker, &batch, gatherer.end);
    marker->view = NULL;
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

/* Fetching the last line several times is quicker than a loop of varying length. */
SCANNER_TARGET GENC_INLINE void prefetch(struct work work)
{
    const char *start = (const char *)work.start;
    size_t last = (work.bytes & WORK_BYTES_MASK) - 1;
    __builtin_prefetch(start);
    __builtin_prefetch(start + GENC_MIN(last, MATCH_BYTES));
    if (last < MATCH_BYTES)
        return;
    for (size_t line = 2; line <= 4; line++)
        __builtin_prefetch(start + GENC_MIN(last, line * MATCH_BYTES));
    for (size_t line = 5; line <= 8 && last >= 4 * MATCH_BYTES; line++)
        __builtin_prefetch(start + GENC_MIN(last, line * MATCH_BYTES));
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

/* While the stack holds a few plain entries, as it does in a list, there are too few cache misses
 * to overlap, and the time from one block to the next is all that counts. */
SCANNER_TARGET static GENC_NOINLINE void drain_few(struct marker *marker, size_t limit_bytes)
{
    struct batch batch;
    struct gatherer gatherer = {marker, &batch, batch.candidates, pointer_window_byte(), NULL,
                                0,      true};
    struct work_stack *stack = &marker->stack;
    size_t scanned_bytes = marker->scanned_bytes;
    struct range searched[BATCH_BLOCKS];
    size_t searched_count = 0;
    while (scanned_bytes < limit_bytes && work_count(stack) - 1 < FEW_BLOCKS) {
        /* The oldest goes first, so that several lists advance together. */
        struct work *bottom = stack->buffer.items;
        struct work work = {GENC_LOAD(bottom->start), GENC_LOAD(bottom->bytes)};
        if (GENC_UNLIKELY(work.bytes > WORK_BYTES_MASK))
            break;
        for (stack->top--; bottom < stack->top; bottom++) {
            bottom[0].start = GENC_LOAD(bottom[1].start);
            bottom[0].bytes = GENC_LOAD(bottom[1].bytes);
        }
        scanned_bytes += work.bytes;
        if (GENC_UNLIKELY(marker->mode.searches)) {
            searched[searched_count++] = (struct range){work.start, work.start + work.bytes};
            limit_bytes = searched_count < BATCH_BLOCKS ? limit_bytes : 0;
        }
        scan_slots(&gatherer, work.start, work.bytes);
        if (GENC_UNLIKELY(gatherer.end != batch.candidates))
            gatherer.end = follow(marker, &batch, gatherer.end);
    }
    marker->scanned_bytes = scanned_bytes;
    if (searched_count)
        marker_search_slots(marker, searched, searched_count, 0);
}

static GENC_NOINLINE void search_batch(struct marker *marker, const struct work *blocks,
                                       size_t count)
{
    struct range runs[BATCH_BLOCKS];
    size_t run_count = 0;
    for (const struct work *work = blocks; work < blocks + count; work++)
        if (!(work->bytes & WORK_TYPED))
            runs[run_count++] = (struct range){work->start, work->start + work->bytes};
    marker_search_slots(marker, runs, run_count, 0);
}

SCANNER_TARGET static void scanner_drain(struct marker *marker)
{
    struct batch batch;
    struct work blocks[BATCH_BLOCKS];
    struct gatherer gatherer = {marker, &batch, batch.candidates, pointer_window_byte(), NULL,
                                0,      false};
    size_t limit_bytes = marker->scanned_bytes + DRAIN_BYTES;
    while (marker->scanned_bytes < limit_bytes && work_count(&marker->stack)) {
        if (work_count(&marker->stack) <= FEW_BLOCKS) {
            drain_few(marker, limit_bytes);
            if (!work_count(&marker->stack))
                return;
        }
        size_t count = pop_batch(&marker->stack, blocks);
        if (!count) {
            struct work work = *--marker->stack.top;
            marker_do_special(marker, work);
            if (marker->unreadable || work.bytes & (WORK_RESCAN | WORK_SEARCH))
                return;
        }
        size_t scanned_bytes = 0;
        if (GENC_UNLIKELY(marker->mode.searches))
            search_batch(marker, blocks, count);
        while (count-- > 0) {
            uintptr_t start = blocks[count].start;
            size_t bytes = blocks[count].bytes & WORK_BYTES_MASK;
            scanned_bytes += bytes;
            if (!(blocks[count].bytes & WORK_TYPED) || !scan_typed(&gatherer, start, bytes))
                scan_slots(&gatherer, start, bytes);
        }
        marker->scanned_bytes += scanned_bytes;
        gatherer.end = follow(marker, &batch, gatherer.end);
    }
}
