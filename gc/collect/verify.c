#include "gc/collect/verify.h"

#include "base/array.h"
#include "base/check.h"
#include "base/text.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/trace.h"
#include "gc/heap/cards.h"
#include "gc/heap/manual.h"
#include "gc/heap/span.h"

#include <string.h>
#include <unistd.h>

static struct ARRAY(uint64_t) page_hashes;
static struct trace reachable;

static void verify_span(size_t span)
{
    for (size_t slot = span_slot_count(span); slot-- > 0;) {
        slot_word word = span_unit(span)->words[slot];
        unsigned state = word_state(word);
        if (!word_is_block(word))
            continue;
        if (state_is_new(state) || state_is_young(state))
            GENC_CHECK(span_flag(span) == SPAN_YOUNG);
        else if (state_is_lost(state))
            GENC_CHECK(span_flag(span) != SPAN_QUIET &&
                       (span_facts(span)->cohorts >> (state & STATE_COHORT_MASK) & 1));
        else
            GENC_CHECK(state_is_old(state) && span_facts(span)->has_old);
    }
}

void verify_heap(void)
{
    span_verify_all();
    FOR_EACH_SPAN (span)
        verify_span(span);
}

static void hash_view(const struct view *view, void *context)
{
    uint64_t *hash = context;
    for (size_t offset = 0; offset + 8 <= view->size; offset += 8) {
        uint64_t word;
        memcpy(&word, view->bytes + offset, sizeof word);
        *hash += (word ^ word >> 29) * (2 * (view->address + offset) + 1);
    }
}

static uint64_t page_hash(uintptr_t page)
{
    uint64_t hash = 1;
    memory_visit((struct range){page, page + PAGE_BYTES}, hash_view, &hash);
    return hash;
}

static uint64_t *recorded_hash(uintptr_t page)
{
    size_t index = (page - heap_range().start) >> PAGE_SHIFT;
    return ARRAY_RESERVE(&page_hashes, index + 1) ? page_hashes.items + index : NULL;
}

void verify_note_protected(struct range pages)
{
    for (uintptr_t page = pages.start; page < pages.end; page += PAGE_BYTES) {
        uint64_t *recorded = recorded_hash(page);
        if (recorded)
            *recorded = page_hash(page);
    }
}

/* A dangling pointer on a page that nobody has written comes to point at a block when its slot is
 * reused, or when a large block grows. The marker is right not to see it. */
static bool is_dangling(const struct trace_edge *edge)
{
    unsigned state = word_load_state(edge->to.word);
    bool was_new =
        state_is_new(state) ||
        (state_is_young(state) && (state & STATE_AGE_MASK) == (colour_is_black(state) ? 1 : 0));
    if (edge->root || !(was_new || unit_of(edge->to.start)->class_index == CLASS_LARGE ||
                        unit_of(edge->from.start)->class_index == CLASS_LARGE))
        return false;
    uintptr_t page = align_down(edge->source, PAGE_BYTES);
    const uint64_t *recorded = recorded_hash(page);
    return !recorded || *recorded == page_hash(page);
}

/* Pointers that the marker missed: to a white block, or to a young one from a page without a card.
 * They are judged after the trace, because judging reads memory too. */
struct misses ARRAY(struct trace_edge);

static bool check_edge(const struct trace_edge *edge, void *context)
{
    struct misses *misses = context;
    if (!edge->root && site_is_opaque(word_site(*edge->from.word)))
        return false;
    bool marked = mark_is_set(edge->to);
    /* The marker may pass over a tagged pointer deep into its block, and keep a doubted block
     * without what it points to. */
    uintptr_t address = pointer_address(edge->value);
    if (address != edge->value && address >= edge->to.start + TAGGED_SURE_BYTES)
        return false;
    if (marked && address != edge->value && state_is_doubted(word_load_state(edge->to.word)))
        return false;
    bool needs_card = !edge->root && state_is_young(word_load_state(edge->to.word));
    if (marked && (!needs_card || card_is_set(edge->source)))
        return true;
    ARRAY_PUSH(misses, *edge);
    return marked;
}

static void judge(const struct trace_edge *edge)
{
    if (!is_dangling(edge)) {
        text_print(STDERR_FILENO,
                   "genc: block %lx (word %x) is unmarked or has no card, but %s at %lx (word %x) "
                   "holds %lx\n",
                   edge->to.start, *edge->to.word, edge->root ? "a root" : "a block", edge->source,
                   edge->root ? 0 : *edge->from.word, edge->value);
        check_failed(__FILE__, __LINE__, "every reachable block is marked");
    }
}

void verify_marks(void)
{
    struct misses misses = {0};
    struct trace trace;
    struct roots_report report = {0};
    trace_open(&trace, check_edge, &misses);
    trace_roots(&trace, &report);
    trace_drain(&trace);
    trace_close(&trace);
    const struct trace_edge *edges = misses.items;
    for (size_t i = 0; i < misses.count; i++)
        judge(&edges[i]);
    /* Following the dangling pointers now lets later audits be exact. */
    for (size_t i = 0; i < misses.count; i++)
        mark_view(
            &(struct view){edges[i].source, (const void *)&edges[i].value, sizeof edges[i].value});
    ARRAY_RELEASE(&misses);
}

static bool is_sure(const struct trace_edge *edge, void *unused)
{
    (void)unused;
    return edge->value == pointer_address(edge->value) &&
           (edge->root || !site_is_opaque(word_site(*edge->from.word)));
}

void verify_note_reachable(void)
{
    trace_close(&reachable);
    trace_open(&reachable, is_sure, NULL);
    trace_roots(&reachable, &(struct roots_report){0});
    trace_drain(&reachable);
}

void verify_verdict(void)
{
    for (size_t span = 0; reachable.marks && (span = span_next(span + 1));)
        for (size_t slot = span_slot_count(span); slot-- > 0;) {
            struct block block = unit_block(span_unit(span), slot);
            slot_word word = GENC_LOAD(*block.word);
            unsigned state = word_state(word);
            if (word_is_block(word) && !state_is_new(state) && !colour_is_black(state) &&
                trace_is_marked(&reachable, block))
                check_failed(__FILE__, __LINE__, "the copy marked every reachable block");
        }
}
