#include "gc/collect/mark/marker.h"

#include "gc/collect/mark/colour.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/names/names.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/names/xor_lists.h"
#include "gc/heap/span.h"
#include "gc/heap/stale.h"

/* At about this length, work that is being halved sheds untouched pages: reading one costs a fault.
 */
#define TRIM_BYTES (2 * MIB)

enum { MARGIN_BYTES = 64 };

enum { LEAF_MAX_BYTES = 256, SEARCHED_RUNS = 64 };

bool work_reserve(struct work_stack *stack, size_t count)
{
    size_t used = work_count(stack);
    if (!ARRAY_RESERVE(&stack->buffer, used + count))
        return false;
    struct work *bottom = stack->buffer.items;
    stack->top = bottom + used;
    stack->limit = bottom + stack->buffer.capacity;
    return true;
}

void marker_push(struct marker *marker, struct work work)
{
    struct work_stack *stack = &marker->stack;
    if (stack->top == stack->limit && (marker->overflowed || !work_reserve(stack, 1)))
        marker->overflowed = true;
    else
        *stack->top++ = work;
}

/* `blocks` is one block, or the first of several alike with the size of them all. */
static void account(struct marker *marker, struct block blocks, slot_word before)
{
    unsigned state = word_state(before);
    unsigned marked = colour_next[state];
    marker->marked_bytes[state] += blocks.slot_bytes;
    if (!word_is_quarantined(before) && !state_is_lost(marked) && !state_is_doubted(marked))
        return;
    unsigned class_index = unit_of(blocks.start)->class_index;
    size_t span = span_of(blocks.start);
    struct span_facts *facts = span_facts(span);
    if (state_is_lost(state))
        origin_changes_add(&marker->changes, before, class_index, -(ptrdiff_t)blocks.slot_bytes);
    if (state_is_lost(marked))
        origin_changes_add(&marker->changes, word_make(word_site(before), marked), class_index,
                           (ptrdiff_t)blocks.slot_bytes);
    else if (state_is_doubted(marked))
        span_set_flag(span, SPAN_YOUNG);
    else if (!GENC_LOAD(facts->has_old))
        GENC_STORE(facts->has_old, true);
    if (state_is_held(marked) && !GENC_LOAD(facts->has_held))
        GENC_STORE(facts->has_held, true);
}

bool marker_mark(struct marker *marker, struct block block)
{
    slot_word word = GENC_LOAD(*block.word);
    unsigned state = word_state(word);
    if (!word_is_block(word) || colour_is_black(state))
        return false;
    word_set_state(block.word, colour_next[state]);
    account(marker, block, word);
    if (state & STATE_WATCHED && marker->report_watched)
        marker->report_watched(block);
    if (!site_is_opaque(word_site(word)))
        marker_push(marker, work_for(block.start, block.slot_bytes, word_site(word)));
    return true;
}

static void search_view(struct marker *marker, const struct view *view, size_t search_flag)
{
    if (marker->mode.link_places)
        xor_lists_find_ends(marker->search.samples, marker->mode.link_places, view);
    marker->search.is_in_named = !search_flag;
    if (!marker->mode.link_places || !search_flag)
        names_search(&marker->search, view);
}

void marker_search_slots(struct marker *marker, const struct range *runs, size_t count,
                         size_t search_flag)
{
    for (const struct range *run = runs; marker->mode.link_places && run < runs + count; run++)
        xor_lists_find_ends(
            marker->search.samples, marker->mode.link_places,
            &(struct view){run->start, (const void *)run->start, range_bytes(*run)});
    marker->search.is_in_named = !search_flag;
    if (!marker->mode.link_places || !search_flag)
        names_search_slots(&marker->search, runs, count);
}

/* Runs of small blocks that are on their way into the cache, to be searched. */
struct runs {
    size_t count;
    struct range items[SEARCHED_RUNS];
};

static void search_runs(struct marker *marker, struct runs *runs)
{
    marker_search_slots(marker, runs->items, runs->count, WORK_SEARCH);
    runs->count = 0;
}

static void add_run(struct marker *marker, struct runs *runs, struct range run)
{
    if (runs->count && runs->items[runs->count - 1].end == run.start) {
        runs->items[runs->count - 1].end = run.end;
        return;
    }
    if (runs->count == SEARCHED_RUNS)
        search_runs(marker, runs);
    for (size_t line = 0; line < 3; line++)
        __builtin_prefetch((const void *)GENC_MIN(run.start + 64 * line, run.end - 1));
    runs->items[runs->count++] = run;
}

/* Pushes the plain blocks that `slots` picks from a group, neighbours as one run. If there is
 * `searched`, they go there instead. */
static void push_runs(struct marker *marker, const struct unit *unit, size_t base, uint32_t slots,
                      struct runs *searched)
{
    while (slots) {
        unsigned low = (unsigned)__builtin_ctz(slots);
        unsigned length = (unsigned)__builtin_ctzl(~(uint64_t)(slots >> low));
        struct work run = {unit_block(unit, base + low).start, length * (size_t)unit->slot_bytes};
        if (searched)
            add_run(marker, searched, (struct range){run.start, run.start + run.bytes});
        else
            marker_push(marker, run);
        slots &= (uint32_t)(UINT64_MAX << (low + length));
    }
}

void marker_mark_alike(struct marker *marker, size_t span, slot_word word)
{
    const struct unit *unit = span_unit(span);
    size_t slot_count = span_slot_count(span);
    unsigned marked = colour_next[word_state(word)];
    bool is_plain = word_site(word) >= SITE_MALLOC && unit->slot_bytes < PAGE_BYTES &&
                    !(marked & STATE_WATCHED) && marked != word_state(word);
    size_t plain_count = 0;
    for (size_t base = 0; base < slot_count; base += WORD_GROUP) {
        slot_word *group = unit->words + base;
        uint32_t alike = group_match(group, UINT32_MAX, word) & group_slots(base, slot_count);
        FOR_EACH_BIT (bit, alike) {
            if (is_plain)
                word_set_state(group + bit, marked);
            else
                marker_mark(marker, unit_block(unit, base + bit));
            plain_count += is_plain;
        }
        push_runs(marker, unit, base, is_plain ? alike : 0, NULL);
    }
    if (plain_count)
        account(marker, (struct block){unit->start, plain_count * unit->slot_bytes, unit->words},
                word);
}

/* Either way the block is young afterwards, if only for this cycle. */
static void doubt(struct marker *marker, struct block block, uintptr_t source, bool is_feeble)
{
    struct white_blocks *doubts =
        is_feeble && !marker->mode.joins_doubts ? &marker->feeble_doubts : &marker->doubts;
    if (marker->mode.trusts_doubts || !ARRAY_PUSH(doubts, block.start))
        marker_mark(marker, block);
    marker_remember(source);
}

static void weigh_tagged(struct marker *marker, uint64_t value, uintptr_t source,
                         struct block block)
{
    size_t depth = size_minus(pointer_address(value), block.start);
    enum surroundings surroundings =
        surroundings_of(marker->view, source + POINTER_WINDOW_BYTE - 1);
    bool is_plausible = source % POINTER_BYTES == 0 || depth < TAGGED_SURE_BYTES;
    bool is_sure =
        surroundings == SURROUNDINGS_ALIKE || (surroundings != SURROUNDINGS_NOISE && is_plausible);
    if (!is_sure && depth >= (marker->mode.weighs_doubts ? PAGE_BYTES : TAGGED_SURE_BYTES))
        return;
    /* A block that skips the quarantine gets no second chance. */
    if (is_sure || !marker->mode.weighs_doubts || word_site(*block.word) < SITE_MALLOC)
        marker_mark(marker, block);
    else
        doubt(marker, block, source, false);
}

/* Believing a name of such a block costs less than doubting it in every cycle. */
static bool is_small_leaf(struct block block)
{
    if (block.slot_bytes > LEAF_MAX_BYTES)
        return false;
    for (size_t i = 0; i < block.slot_bytes / sizeof(uintptr_t); i++)
        if (heap_holds(pointer_address(((const uintptr_t *)block.start)[i])))
            return false;
    return true;
}

void marker_weigh_name(struct name_search *search, const struct name *name)
{
    struct marker *marker = (struct marker *)((char *)search - offsetof(struct marker, search));
    if (!colour_is_black(word_load_state(name->block.word))) {
        enum name_weight weight = name_weigh(name);
        if (weight == NAME_IGNORED ||
            (weight == NAME_POSSIBLE && name->width_bytes && marker->mode.ignores_offsets)) {
            /* It may start a list that is still too short to prove itself. */
            if (name->width_bytes &&
                word_site(*block_at(name->source).word) == word_site(*name->block.word))
                marker_remember(name->source);
            return;
        }
        marker->name_counts[name->encoding] += weight >= NAME_LIKELY;
        marker->sure_count += weight == NAME_SURE;
        if (weight == NAME_SURE && name->width_bytes && !search->is_in_named &&
            ARRAY_PUSH(&marker->put_off, name->block.start))
            marker_remember(name->source);
        else if (weight == NAME_SURE || (!name->width_bytes && is_small_leaf(name->block)))
            marker_mark(marker, name->block);
        else
            doubt(marker, name->block, name->source, name_is_feeble(name));
    }
    if (state_is_young(word_load_state(name->block.word)))
        marker_remember(name->source);
}

/* In an array of small integers, one with the zeros before it may read as an unaligned pointer. */
static bool is_small_integer(const struct marker *marker, uint64_t value, uintptr_t source)
{
    return marker->mode.weighs_doubts && pointer_may_be_integer(source) &&
           value << source % 8 * 8 == 0 &&
           (!heap_holds(source) || source - block_at(source).start >= NAME_RECORD_BYTES) &&
           surroundings_of(marker->view, source + POINTER_WINDOW_BYTE - 1) != SURROUNDINGS_ALIKE;
}

void marker_follow(struct marker *marker, uint64_t value, uintptr_t source)
{
    struct block targets[2];
    for (size_t i = pointer_targets(value, source, targets); i-- > 0;) {
        bool is_white = !colour_is_black(word_load_state(targets[i].word));
        if (is_white && value != pointer_address(value))
            weigh_tagged(marker, value, source, targets[i]);
        else if (is_white && word_site(*targets[i].word) >= SITE_MALLOC &&
                 is_small_integer(marker, value, source))
            doubt(marker, targets[i], source, false);
        else
            marker_mark(marker, targets[i]);
        if (state_is_young(word_load_state(targets[i].word)))
            marker_remember(source);
    }
}

static void push_black_in_span(struct marker *marker, const struct unit *unit, size_t slot_count,
                               struct range part, struct runs *searched)
{
    size_t search_flag = searched ? WORK_SEARCH : 0;
    size_t first = unit_slot(unit, part.start);
    size_t end = GENC_MIN(unit_slot(unit, part.end - 1) + 1, slot_count);
    for (size_t base = align_down(first, WORD_GROUP); base < end; base += WORD_GROUP) {
        uint32_t rest = group_slots(base, end) & UINT32_MAX << (first > base ? first - base : 0);
        if (!colour_is_black(STATE_LOST))
            rest &= ~group_match(unit->words + base, word_make(0, STATE_LOST),
                                 word_make(0, STATE_LOST));
        rest &= rest ? ~group_match(unit->words + base, word_make(0, UINT8_MAX), STATE_NEW) : 0;
        uint32_t plain = 0;
        while (rest) {
            slot_word word;
            uint32_t alike = group_take_alike(unit->words + base, &rest, &word);
            unsigned site = word_site(word);
            if (!word_is_block(word) || site_is_opaque(site) ||
                !colour_is_black(word_state(word)) || (search_flag && site == SITE_TYPED))
                continue;
            size_t whole = work_for(0, unit->slot_bytes, site).bytes;
            if (whole <= WORK_BYTES_MASK) {
                plain |= alike;
                continue;
            }
            FOR_EACH_BIT (bit, alike) {
                struct block block = unit_block(unit, base + bit);
                if (whole & WORK_TYPED) {
                    marker_push(marker, (struct work){block.start, whole});
                    continue;
                }
                /* The margin covers a pointer or name that lies across the edge of a page. */
                struct range range = range_overlap(
                    (struct range){block.start, block.start + block.slot_bytes},
                    (struct range){part.start - MARGIN_BYTES, part.end + MARGIN_BYTES});
                marker_push(marker, (struct work){range.start,
                                                  range_bytes(range) | WORK_CAREFUL | search_flag});
            }
        }
        push_runs(marker, unit, base, plain, searched);
    }
}

void marker_push_black(struct marker *marker, struct range pages, size_t search_flag)
{
    struct runs runs;
    runs.count = 0;
    while (pages.start < pages.end) {
        const struct unit *unit = unit_of(pages.start);
        if (!unit->start) {
            pages.start = align_down(pages.start, UNIT_BYTES) + UNIT_BYTES;
            continue;
        }
        size_t span = unit_index(unit->start);
        struct range part = range_overlap(pages, unit_range(span, span_unit_count(span)));
        push_black_in_span(marker, unit, span_slot_count(span), part, search_flag ? &runs : NULL);
        pages.start = part.end;
    }
    if (runs.count)
        search_runs(marker, &runs);
}

struct block_scan {
    struct marker *marker;
    const struct layout *layout;
    uintptr_t block_start;
    size_t search_flag;
};

static void scan_view(const struct view *view, void *context)
{
    const struct block_scan *scan = context;
    struct marker *marker = scan->marker;
    if (!scan->search_flag)
        marker->mode.scanner->scan(marker, view, scan->layout, scan->block_start);
    if (marker->mode.searches && !scan->layout)
        search_view(marker, view, scan->search_flag);
}

/* Between slices, a large block may have been freed, shrunk or replaced. */
static void scan_carefully(struct marker *marker, struct range range, size_t search_flag)
{
    struct block block;
    if (!block_find(range.start, &block) || site_is_opaque(word_site(*block.word)))
        return;
    range.end = GENC_MIN(range.end, block.start + block.slot_bytes);
    struct block_scan scan = {marker, layout_of(block), block.start, search_flag};
    size_t pointer_count = marker->pointer_count;
    marker->scanned_bytes += search_flag ? 0 : range_bytes(range);
    if (block.slot_bytes < PAGE_BYTES) {
        scan_view(&(struct view){range.start, (const void *)range.start, range_bytes(range)},
                  &scan);
    } else if (!memory_visit(range, scan_view, &scan)) {
        marker->unreadable = true;
        marker_push(marker,
                    (struct work){range.start, range_bytes(range) | WORK_CAREFUL | search_flag});
    }
    if (marker->pointer_count != pointer_count)
        stale_note_pointers(unit_of(block.start)->class_index, word_site(*block.word));
}

void marker_do_special(struct marker *marker, struct work work)
{
    size_t kind = work.bytes & ~WORK_BYTES_MASK;
    struct range range = {work.start, work.start + (work.bytes & WORK_BYTES_MASK)};
    while (range_bytes(range) > WORK_PIECE_BYTES + MARGIN_BYTES) {
        size_t bytes = range_bytes(range);
        if (bytes > TRIM_BYTES / 2 && bytes <= TRIM_BYTES) {
            range = memory_trim(range);
            /* The quarantine charges for a block by what was scanned. */
            marker->scanned_bytes += kind == WORK_CAREFUL ? bytes - range_bytes(range) : 0;
            if (range_bytes(range) <= TRIM_BYTES / 2)
                continue;
        }
        uintptr_t middle = align_down(range.start + range_bytes(range) / 2, PAGE_BYTES);
        marker_push(marker, (struct work){middle, (range.end - middle) | kind});
        range.end = middle + (kind & WORK_CAREFUL ? MARGIN_BYTES : 0);
    }
    if (kind & WORK_CAREFUL)
        scan_carefully(marker, range, kind & WORK_SEARCH);
    else
        marker_push_black(marker, range, kind & WORK_SEARCH);
}
