#include "gc/observe/check/encoded.h"

#include "base/check.h"
#include "base/own.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/names/names.h"
#include "gc/collect/names/xor_lists.h"
#include "gc/heap/span.h"
#include "gc/observe/check/keys.h"
#include "gc/observe/check/proof.h"

enum { ENCODINGS_MAX = MARK_LIVE - MARK_ENCODED, LINK_PLACES = 32 };

static const char one_based[] = "1-based";

struct search {
    struct name_search names_search; /* first, so that it leads back here */
    const struct root *root;         /* that is being searched */
    struct name best;                /* reading of the place at hand; none if it has no view */
    uintptr_t plain_offset;          /* the last place that, simply added, led to a block */
    struct proofs proofs;
    struct keys keys;
    struct name_samples *lists; /* only for the ends of XOR lists */
    struct tracer *tracer;
    struct sums *sums;
    size_t name_count;
    const char *names[ENCODINGS_MAX];
    uint32_t texts[ENCODINGS_MAX];
};

static uint32_t mark_for(struct search *search, const char *name)
{
    uint32_t number = 0;
    while (number < search->name_count && search->names[number] != name)
        number++;
    if (number == search->name_count) {
        GENC_CHECK(search->name_count < ENCODINGS_MAX);
        search->names[number] = name;
        search->texts[search->name_count++] = snapshot_text(search->sums->snapshot, name);
    }
    return MARK_ENCODED + number;
}

static void count(struct search *search, struct block block, uint32_t mark, bool is_direct)
{
    struct allocation allocation = allocation_of(block);
    if (!allocation.is_own)
        return;
    sums_add(search->sums, block, allocation, FATE_ENCODED);
    struct snapshot_encoding fresh = {.site = sums_site(search->sums, block, allocation),
                                      .name_text = search->texts[mark - MARK_ENCODED]};
    struct snapshot_encoding *record =
        SNAPSHOT_KEYED(search->sums->snapshot, SNAPSHOT_ENCODINGS,
                       hash_map_pair(mark - MARK_ENCODED, fresh.site), fresh);
    amount_add(is_direct ? &record->direct : &record->indirect,
               (struct snapshot_amount){allocation.bytes, 1});
}

/* Only a block that an encoded pointer holds has plain pointers to unmarked ones. */
static uint32_t visit(const struct tracer_edge *edge, void *search)
{
    count(search, edge->to, edge->from_mark, false);
    return edge->from_mark;
}

static bool is_wanted(const struct search *search, struct block block)
{
    return word_site(*block.word) != SITE_FREED && !*tracer_mark(search->tracer, block);
}

/* A pointer into the slot before a block, or to the end of what that holds, is taken for just that,
 * even if it was freed. But 1-based arrays of one size may well follow each other. */
static bool is_before_start(struct search *search, uintptr_t address, struct block block)
{
    size_t distance = block.start - address;
    if (block.start <= address || distance & (distance - 1))
        return false;
    if (!heap_holds(address) || !unit_of(address)->start)
        return true;
    struct block before = block_at(address);
    if (!allocations.is_exact)
        return !word_is_block(*before.word);
    struct allocation last = allocation_last(before);
    return last.node == STACK_EMPTY || address - before.start > last.bytes ||
           (word_is_block(*before.word) &&
            *tracer_mark(search->tracer, before) == mark_for(search, one_based));
}

/* How `value` at `source` names `*block` by its address, or NULL. Loops leave a block's bounds
 * behind in registers and frames, so those do not count there. */
static const char *near_pointer(struct search *search, uint64_t value, uintptr_t source,
                                struct block *block)
{
    const struct root *root = search->root;
    uintptr_t address = pointer_address(value);
    bool is_tagged = address != value, is_packed = source % POINTER_BYTES;
    bool may_be_bound = !is_tagged && !is_packed &&
                        !(root && (root->kind == ROOT_STACK || root->kind == ROOT_REGISTERS));
    if (may_be_bound && address % GRANULE_BYTES >= POINTER_BYTES &&
        block_find(address + POINTER_BYTES, block) && is_wanted(search, *block) &&
        is_before_start(search, address, *block))
        return one_based;
    if (!block_find(address, block) || !is_wanted(search, *block))
        return NULL;
    size_t offset = address - block->start;
    size_t bytes = allocation_extent(*block, allocation_of(*block));
    if (offset && offset >= bytes)
        return may_be_bound && offset == bytes ? "past the end" : NULL;
    /* Any six bytes of data could pass for a pointer that is both. */
    if (is_packed)
        return !is_tagged || offset < GRANULE_BYTES ? "packed" : NULL;
    return is_tagged ? "tagged" : NULL;
}

static void found(struct search *search, struct block block, const char *name, uintptr_t source)
{
    const struct root *root = search->root;
    if (root && dead_words_hold(&search->tracer->dead_words, root, source))
        return;
    uint32_t mark = mark_for(search, name);
    count(search, block, mark, true);
    tracer_add(search->tracer, block, mark);
}

static void try_near_pointer(struct search *search, uint64_t value, uintptr_t source)
{
    struct block block;
    const char *name = near_pointer(search, value, source, &block);
    if (name && !proof_rules_out_place(source, search->root))
        found(search, block, name, source);
}

/* Every address has the same byte in one place, and a word that has it nowhere is passed over. */
static void search_words(struct search *search, const struct view *view)
{
    const uint64_t ones = 0x0101010101010101U, pattern = pointer_window_byte() * ones;
    for (uintptr_t at = align_down(view->address, 8); at < view->address + view->size; at += 8) {
        uint64_t word = view_load(view, at, 8), other = word ^ pattern;
        uint64_t places = ~(((other & 0x7f * ones) + 0x7f * ones) | other) & 0x80 * ones;
        for (; places; places &= places - 1) {
            uintptr_t source = at + (unsigned)__builtin_ctzl(places) / 8 - POINTER_WINDOW_BYTE;
            if (view_holds(view, source, POINTER_BITS / 8))
                try_near_pointer(search, source == at ? word : view_load(view, source, 8), source);
        }
        struct block block;
        if (word >> POINTER_BITS && keys_add(&search->keys, word, &block) &&
            is_wanted(search, block))
            found(search, block, name_encoding_text(NAME_KEYED), at);
    }
}

static void judge(struct search *search, const struct name *name)
{
    if (is_wanted(search, name->block) && proof_holds(&search->proofs, name, search->root))
        found(search, name->block, name_encoding_text(name->encoding), name->source);
}

static void judge_best(struct search *search)
{
    if (search->best.view)
        judge(search, &search->best);
    search->best.view = NULL;
}

/* The same bits can be read in several ways, of which at most one is meant: that which comes
 * closest to the start of a block, whether or not something else holds it. */
static void on_name(struct name_search *names_search, const struct name *name)
{
    struct search *search = (struct search *)names_search;
    struct name *best = &search->best;
    if (name->relation != NAME_UNRELATED) {
        if (name->relation <= NAME_PLUS_WORD)
            search->plain_offset = name->source;
        if (name->relation <= NAME_PLUS_WORD || search->plain_offset != name->source)
            judge(search, name);
        return;
    }
    if (best->source != name->source)
        judge_best(search);
    size_t depth = name->address - name->block.start;
    size_t best_depth = best->view ? best->address - best->block.start : SIZE_MAX;
    if (depth < best_depth || (depth == best_depth && name->other_bits < best->other_bits))
        *best = *name;
}

static void search_view(const struct view *view, const struct root *root, void *context)
{
    struct search *search = context;
    search->root = root;
    search_words(search, view);
    names_search(&search->names_search, view);
    judge_best(search);
    xor_lists_find_ends(search->lists, &search->lists->wanted_places, view);
}

static void search_if_live(struct block block, void *tracer)
{
    uint32_t mark = *tracer_mark(tracer, block);
    if (mark >= MARK_LIVE)
        tracer_from_block(tracer, block, mark);
}

static void hold(struct search *search, struct block block, enum name_encoding encoding)
{
    search->root = NULL;
    if (is_wanted(search, block))
        found(search, block, name_encoding_text(encoding), 0);
}

static void hold_keyed(struct block block, void *search)
{
    hold(search, block, NAME_KEYED);
}

static bool hold_listed(struct block block, void *search)
{
    bool is_new = is_wanted(search, block);
    hold(search, block, NAME_XOR_LIST);
    return is_new;
}

/* These names prove each other, so they are judged together. Their blocks may hold more. */
static void find_groups(struct search *search)
{
    do {
        keys_solve(&search->keys, search->tracer, hold_keyed, search);
        xor_lists_walk(search->lists, &(struct xor_keeper){hold_listed, hold_listed, search});
    } while (tracer_drain(search->tracer));
}

void encoded_find(struct tracer *tracer, struct sums *sums)
{
    struct search search = {.names_search.found = on_name, .tracer = tracer, .sums = sums};
    search.lists = own_map(sizeof *search.lists);
    if (!search.lists) {
        tracer->failure = "no memory for the search for encoded pointers";
        return;
    }
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        size_t words = GENC_MIN(size_classes[class_index].slot_bytes / 8, (size_t)LINK_PLACES);
        search.lists->wanted_places.by_class[class_index] = ((uint64_t)1 << words) - 1;
    }
    names_prepare();
    tracer->visit = visit;
    tracer->search = search_view;
    tracer->context = &search;
    tracer_from_roots(tracer);
    span_each_block(search_if_live, tracer);
    find_groups(&search);
    tracer->search = NULL;
    tracer->context = NULL;
    proof_release(&search.proofs);
    ARRAY_RELEASE(&search.lists->ends);
    own_unmap(search.lists, sizeof *search.lists);
}
