#include "gc/observe/check/classify.h"

#include "base/check.h"
#include "gc/collect/collect.h"
#include "gc/collect/cycle.h"
#include "gc/heap/span.h"
#include "gc/observe/check/encoded.h"
#include "gc/observe/check/holders.h"
#include "gc/observe/check/lost.h"
#include "scan/stop/world.h"

/* In a larger heap, tracing costs far more than finding the roots. */
#define SMALL_HEAP_BYTES (4 * MIB)

struct check {
    struct sums *sums;
    struct tracer tracer;
    struct holders holders;
    struct ARRAY(struct block) own_blocks; /* of a small heap */
    size_t unreached_count;                /* of own blocks */
};

static uint32_t visit_briefly(const struct tracer_edge *edge, void *context)
{
    struct check *check = context;
    if (edge->allocation.is_own && check->unreached_count)
        check->tracer.is_satisfied = --check->unreached_count == 0;
    return MARK_LIVE;
}

static uint32_t visit_for_holders(const struct tracer_edge *edge, void *context)
{
    struct check *check = context;
    uint32_t node = sums_node(check->sums, edge->to, edge->allocation);
    return MARK_LIVE + holders_add(&check->holders, edge, node, edge->from_mark - MARK_LIVE);
}

static void list_if_own(struct block block, void *context)
{
    struct check *check = context;
    if (allocation_of(block).is_own)
        ARRAY_PUSH(&check->own_blocks, block);
}

static void count_as_live(struct block block, void *sums)
{
    sums_add(sums, block, allocation_of(block), FATE_LIVE);
}

/* Most short processes lose nothing, and finding all their roots would cost as much as their run.
 * The marks stay valid if the answer is no. */
static bool is_all_live_from_near_roots(struct check *check)
{
    if (!check->sums->is_brief || heap_used_bytes() > SMALL_HEAP_BYTES)
        return false;
    span_each_block(list_if_own, check);
    if (check->own_blocks.has_failed)
        return false;
    check->unreached_count = check->own_blocks.count;
    if (check->unreached_count)
        tracer_from_near_roots(&check->tracer);
    bool is_all_live = !check->unreached_count;
    check->unreached_count = 0;
    return is_all_live;
}

/* A finalizer that has yet to run may free what its block points to. */
static void keep_if_watched(struct block block, void *tracer)
{
    unsigned site = word_site(*block.word);
    if (site > SITE_FREED && site < SITE_MALLOC && word_state(*block.word) & STATE_WATCHED &&
        !*tracer_mark(tracer, block))
        tracer_from_block(tracer, block, MARK_LIVE);
}

static void count_if_live(struct block block, void *context)
{
    struct check *check = context;
    struct allocation allocation = allocation_of(block);
    if (*tracer_mark(&check->tracer, block))
        sums_add(check->sums, block, allocation, FATE_LIVE);
    else
        check->unreached_count += allocation.is_own;
}

static void classify(struct check *check)
{
    struct tracer *tracer = &check->tracer;
    if (is_all_live_from_near_roots(check)) {
        ARRAY_EACH (block, &check->own_blocks)
            count_as_live(*block, check->sums);
        return;
    }
    tracer_from_roots(tracer);
    if (cycle_has_managed_blocks && !tracer->failure)
        span_each_block(keep_if_watched, tracer);
    if (tracer->failure) {
        span_each_block(count_as_live, check->sums);
        return;
    }
    span_each_block(count_if_live, check);
    holders_write(&check->holders, check->sums->snapshot);
    if (check->unreached_count) {
        tracer->is_breadth_first = false;
        encoded_find(tracer, check->sums);
    }
    if (check->unreached_count && !tracer->failure)
        lost_classify(tracer, check->sums, check->unreached_count);
}

static const char *classify_stopped(struct sums *sums, bool is_copy)
{
    struct check check = {.sums = sums};
    tracer_open(&check.tracer);
    check.tracer.has_saved_roots = is_copy;
    check.tracer.context = &check;
    check.tracer.visit = sums->is_brief ? visit_briefly : visit_for_holders;
    check.tracer.is_breadth_first = !sums->is_brief;
    classify(&check);
    if (!is_copy)
        world_resume();
    holders_release(&check.holders);
    tracer_close(&check.tracer);
    ARRAY_RELEASE(&check.own_blocks);
    return check.tracer.failure;
}

const char *classify_blocks(struct sums *sums)
{
    GENC_ASSERT(world_is_entered_here() && collect_is_locked_here() && heap_is_locked_here());
    const char *failure = world_stop();
    if (failure) {
        span_each_block(count_as_live, sums);
        return failure;
    }
    return classify_stopped(sums, false);
}

const char *classify_in_copy(struct sums *sums)
{
    return classify_stopped(sums, true);
}
