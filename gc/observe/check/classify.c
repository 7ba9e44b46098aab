#include "gc/observe/check/classify.h"

#include "gc/collect/cycle.h"
#include "gc/heap/census.h"
#include "gc/heap/span.h"
#include "gc/observe/check/dead_words.h"
#include "gc/observe/check/holders.h"
#include "scan/stop/world.h"

/* Each pass has a level, and sees the marks of those before it only if they are higher. */
enum { MARK_SEEN = 1, MARK_COUNTED, MARK_LIVE /* plus a holder, as holders_add returns it */ };

/* In a larger heap, tracing costs far more than finding the roots. */
#define GLANCE_HEAP_BYTES (4 * MIB)

struct reach {
    struct sums *sums;
    struct tracer tracer;
    struct dead_words dead_words;
    struct holders holders;
    struct list leaders; /* addresses of blocks that between them lead to all lost ones */
    uint32_t leader_node;
    struct list counted; /* for a glance: the blocks that the sums wants */
    size_t unreached_count;
    struct hash_map losses; /* by both nodes: a number in the snapshot, plus 1 */
};

static uint32_t visit_live(const struct tracer_edge *edge, void *context)
{
    struct reach *reach = context;
    if (edge->root && dead_words_hold(&reach->dead_words, edge->root, edge->source))
        return 0;
    if (reach->sums->is_brief)
        return MARK_LIVE;
    return MARK_LIVE + holders_add(&reach->holders, edge, edge->from_mark - MARK_LIVE);
}

static uint32_t visit_in_glance(const struct tracer_edge *edge, void *context)
{
    struct reach *reach = context;
    uint32_t mark = visit_live(edge, reach);
    if (mark && sums_count(edge->to, edge->record))
        reach->tracer.is_satisfied = --reach->unreached_count == 0;
    return mark;
}

static uint32_t visit_lost(const struct tracer_edge *edge, void *context)
{
    (void)edge;
    (void)context;
    return MARK_SEEN;
}

static uint32_t visit_indirect(const struct tracer_edge *edge, void *context)
{
    struct reach *reach = context;
    if (!sums_add(reach->sums, edge->to, FATE_INDIRECT))
        return MARK_COUNTED;
    struct snapshot *snapshot = reach->sums->snapshot;
    struct list *losses = &snapshot->sections[SNAPSHOT_LOSSES];
    uint64_t key = hash_map_pair(edge->record.node, reach->leader_node);
    uint64_t number = hash_map_get(&reach->losses, key);
    struct snapshot_loss loss = {.amount = {edge->record.bytes, 1}};
    if (number && !losses->has_failed) {
        amount_add(&LIST_ITEMS(losses, struct snapshot_loss)[number - 1].amount, loss.amount);
    } else {
        loss.site = snapshot_site_number(snapshot, edge->record.node);
        loss.direct_site = snapshot_site_number(snapshot, reach->leader_node);
        hash_map_put(&reach->losses, key, SNAPSHOT_ADD(snapshot, SNAPSHOT_LOSSES, loss) + 1);
    }
    return MARK_COUNTED;
}

static void begin_pass(struct reach *reach, uint32_t level, tracer_visitor *visit)
{
    reach->tracer.level = level;
    reach->tracer.visit = visit;
    reach->tracer.is_breadth_first = level == MARK_LIVE && !reach->sums->is_brief;
}

/* A finalizer that has yet to run may free what its block points to. */
static void keep_if_watched(struct block block, void *context)
{
    struct reach *reach = context;
    unsigned site = word_site(*block.word);
    if (site > SITE_FREED && site < SITE_MALLOC && word_state(*block.word) & STATE_WATCHED &&
        !tracer_mark_of(&reach->tracer, block))
        tracer_from_block(&reach->tracer, block, MARK_LIVE);
}

static void count_or_lead(struct block block, void *context)
{
    struct reach *reach = context;
    uint32_t mark = tracer_mark_of(&reach->tracer, block);
    if (mark >= MARK_LIVE) {
        sums_add(reach->sums, block, FATE_LIVE);
    } else if (!mark && word_site(*block.word) >= SITE_MALLOC) {
        if (!LIST_ADD(&reach->leaders, block.start))
            reach->tracer.failure = "no memory for the list of lost blocks";
        tracer_from_block(&reach->tracer, block, MARK_SEEN);
    }
}

/* No leader is reachable from an earlier one. So, going backwards, one that is still unmarked is
 * reachable from no other lost block, except those of its own cycle. */
static void count_lost(struct reach *reach)
{
    for (size_t i = reach->leaders.bytes / sizeof(uintptr_t); i-- > 0;) {
        struct block block;
        if (!block_find(LIST_ITEMS(&reach->leaders, uintptr_t)[i], &block) ||
            tracer_mark_of(&reach->tracer, block) != MARK_SEEN)
            continue;
        sums_add(reach->sums, block, FATE_DIRECT);
        reach->leader_node = allocation_of(block).node;
        tracer_from_block(&reach->tracer, block, MARK_COUNTED);
    }
}

static void list_if_counted(struct block block, void *counted)
{
    if (sums_count(block, allocation_of(block)))
        LIST_ADD(counted, block);
}

/* Most short processes lose nothing, and finding all their roots would cost as much as their run.
 * The marks stay valid if the answer is no. */
static bool is_all_live_at_a_glance(struct reach *reach)
{
    if (!reach->sums->is_brief || heap_used_bytes() > GLANCE_HEAP_BYTES)
        return false;
    span_each_block(list_if_counted, &reach->counted);
    if (reach->counted.has_failed)
        return false;
    reach->unreached_count = LIST_COUNT(&reach->counted, struct block);
    begin_pass(reach, MARK_LIVE, visit_in_glance);
    if (reach->unreached_count)
        tracer_from_glance(&reach->tracer);
    return !reach->unreached_count;
}

/* Counts nothing if it fails. */
static const char *find_live(struct reach *reach)
{
    begin_pass(reach, MARK_LIVE, visit_live);
    tracer_from_roots(&reach->tracer);
    if (cycle_has_managed_blocks && !reach->tracer.failure)
        span_each_block(keep_if_watched, reach);
    return reach->tracer.failure;
}

static void count_as_live(struct block block, void *sums)
{
    sums_add(sums, block, FATE_LIVE);
}

const char *classify_trace(struct sums *sums)
{
    const char *failure = world_stop();
    if (failure) {
        span_each_block(count_as_live, sums);
        return failure;
    }
    struct reach reach = {.sums = sums};
    tracer_open(&reach.tracer, &reach);
    dead_words_measure(&reach.dead_words);
    if (is_all_live_at_a_glance(&reach)) {
        for (uint32_t i = 0; i < LIST_COUNT(&reach.counted, struct block); i++)
            sums_add(sums, LIST_ITEMS(&reach.counted, struct block)[i], FATE_LIVE);
    } else if (find_live(&reach)) {
        span_each_block(count_as_live, sums);
    } else {
        begin_pass(&reach, MARK_SEEN, visit_lost);
        span_each_block(count_or_lead, &reach);
        begin_pass(&reach, MARK_COUNTED, visit_indirect);
        count_lost(&reach);
        holders_write(&reach.holders, sums->snapshot);
    }
    world_resume();
    holders_release(&reach.holders);
    tracer_close(&reach.tracer);
    list_release(&reach.counted);
    list_release(&reach.leaders);
    hash_map_release(&reach.losses);
    return reach.tracer.failure;
}

static enum fate fate_by_state(slot_word word)
{
    bool is_lost = state_is_lost(word_state(word)) || state_is_held(word_state(word));
    return is_lost ? FATE_DIRECT : FATE_LIVE;
}

static void count_by_state(struct block block, void *sums)
{
    sums_add(sums, block, fate_by_state(GENC_LOAD(*block.word)));
}

/* Only a watched block can be a sample, so the others are counted in bulk. */
void classify_skim(struct sums *sums)
{
    FOR_EACH_SPAN (span) {
        struct census census;
        census_open(&census, span);
        while (census_next(&census)) {
            if (word_site(census.word) < SITE_MALLOC)
                census_count(&census);
            else if (word_state(census.word) & STATE_WATCHED)
                census_visit(&census, count_by_state, sums);
            else
                sums->all_bytes[census.unit->class_index][fate_by_state(census.word)] +=
                    census_count(&census) * (size_t)census.unit->slot_bytes;
        }
    }
}
