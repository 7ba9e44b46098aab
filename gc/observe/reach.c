#include "gc/observe/reach.h"

#include "gc/collect/cycle.h"
#include "gc/heap/span.h"
#include "gc/observe/holders.h"
#include "gc/observe/scaffold.h"
#include "scan/world.h"

struct reach {
    struct tally *tally;
    struct trace trace;
    enum { FINDING_LIVE, FINDING_LEADERS, FINDING_INDIRECT } phase;
    struct scaffold scaffold;
    struct holders holders;
    struct list leaders; /* addresses */
    uint32_t leader_node;
    struct map losses; /* by both nodes: a number in the snapshot, plus 1 */
};

static bool is_pointer(const struct reach *reach, const struct trace_edge *edge, size_t to_bytes)
{
    if (edge->source % sizeof edge->value ||
        edge->value - edge->to.start >= GENC_MAX(to_bytes, 1) ||
        word_site(*edge->to.word) == SITE_FREED)
        return false;
    if (edge->root)
        return !scaffold_is_dead(&reach->scaffold, edge->source);
    return edge->source + sizeof edge->value <= edge->from.start + tally_record(edge->from).bytes;
}

static void note_loss(struct reach *reach, struct ledger_record record)
{
    struct snapshot *snapshot = reach->tally->snapshot;
    struct list *losses = &snapshot->sections[SNAPSHOT_LOSSES];
    uint64_t key = map_pair(record.node, reach->leader_node);
    uint64_t number = map_get(&reach->losses, key);
    struct snapshot_loss loss = {.amount = {record.bytes, 1}};
    if (number && !losses->has_failed) {
        amount_add(&LIST_ITEMS(losses, struct snapshot_loss)[number - 1].amount, loss.amount);
        return;
    }
    loss.site = snapshot_site_number(snapshot, record.node);
    loss.direct_site = snapshot_site_number(snapshot, reach->leader_node);
    map_put(&reach->losses, key, SNAPSHOT_ADD(snapshot, SNAPSHOT_LOSSES, loss) + 1);
}

static bool follow(const struct trace_edge *edge, void *context)
{
    struct reach *reach = context;
    struct ledger_record record = tally_record(edge->to);
    if (!is_pointer(reach, edge, record.bytes))
        return false;
    if (reach->phase == FINDING_LIVE)
        holders_add(&reach->holders, edge, record);
    if (reach->phase == FINDING_INDIRECT && tally_block(reach->tally, edge->to, TALLY_INDIRECT))
        note_loss(reach, record);
    return true;
}

/* A finalizer that has yet to run may free what its block points to. */
static void keep_if_watched(struct block block, void *context)
{
    struct reach *reach = context;
    unsigned site = word_site(*block.word);
    if (site > SITE_FREED && site < SITE_MALLOC && word_state(*block.word) & STATE_WATCHED &&
        !trace_is_marked(&reach->trace, block))
        trace_block(&reach->trace, block);
}

static void count_if_marked(struct block block, void *context)
{
    struct reach *reach = context;
    if (trace_is_marked(&reach->trace, block))
        tally_block(reach->tally, block, TALLY_LIVE);
}

static void lead_if_unmarked(struct block block, void *context)
{
    struct reach *reach = context;
    if (word_site(*block.word) < SITE_MALLOC || trace_is_marked(&reach->trace, block))
        return;
    LIST_ADD(&reach->leaders, block.start);
    trace_block(&reach->trace, block);
    trace_drain(&reach->trace);
}

/* Lists blocks that between them lead to all lost ones, and leaves the marks as they were. */
static const char *find_leaders(struct reach *reach)
{
    struct trace *trace = &reach->trace;
    struct list live_marks = {0};
    if (list_append(&live_marks, trace->marks, trace->marks_bytes)) {
        reach->phase = FINDING_LEADERS;
        span_each_block(lead_if_unmarked, reach);
        if (reach->leaders.bytes)
            memcpy(trace->marks, live_marks.buffer.data, trace->marks_bytes);
    }
    bool has_failed = live_marks.has_failed || reach->leaders.has_failed;
    list_release(&live_marks);
    return has_failed ? "no memory for the list of lost blocks" : trace->failure;
}

/* No leader is reachable from an earlier one. So, going backwards, one that is still unmarked is
 * reachable from no other lost block, except those of its own cycle. */
static void count_lost(struct reach *reach)
{
    reach->phase = FINDING_INDIRECT;
    for (size_t i = reach->leaders.bytes / sizeof(uintptr_t); i-- > 0;) {
        struct block block;
        if (!block_find(LIST_ITEMS(&reach->leaders, uintptr_t)[i], &block) ||
            trace_is_marked(&reach->trace, block))
            continue;
        tally_block(reach->tally, block, TALLY_DIRECT);
        reach->leader_node = tally_record(block).node;
        trace_block(&reach->trace, block);
        trace_drain(&reach->trace);
    }
}

static const char *trace_all(struct reach *reach)
{
    size_t thread_count;
    struct roots_report report;
    scaffold_measure(&reach->scaffold, frame_of_context(world_threads(&thread_count)->context));
    reach->trace.is_precise = true;
    trace_roots(&reach->trace, &report);
    trace_drain(&reach->trace);
    if (cycle_has_managed_blocks && !reach->trace.failure) {
        span_each_block(keep_if_watched, reach);
        trace_drain(&reach->trace);
    }
    const char *failure = reach->trace.failure ? reach->trace.failure : find_leaders(reach);
    if (failure)
        return failure;
    span_each_block(count_if_marked, reach);
    count_lost(reach);
    holders_write(&reach->holders, reach->tally->snapshot);
    return NULL;
}

static void count_as_live(struct block block, void *tally)
{
    tally_block(tally, block, TALLY_LIVE);
}

const char *reach_trace(struct tally *tally)
{
    const char *failure = world_stop();
    if (!failure) {
        struct reach reach = {.tally = tally};
        trace_open(&reach.trace, follow, &reach);
        holders_open(&reach.holders);
        failure = trace_all(&reach);
        world_resume();
        holders_close(&reach.holders);
        trace_close(&reach.trace);
        list_release(&reach.leaders);
        map_release(&reach.losses);
    }
    if (failure)
        span_each_block(count_as_live, tally);
    return failure;
}

static void count_by_state(struct block block, void *tally)
{
    unsigned state = word_load_state(block.word);
    tally_block(tally, block,
                state_is_lost(state) || state_is_held(state) ? TALLY_DIRECT : TALLY_LIVE);
}

void reach_skim(struct tally *tally)
{
    span_each_block(count_by_state, tally);
}
