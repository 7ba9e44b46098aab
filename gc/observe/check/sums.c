#include "gc/observe/check/sums.h"

#include "gc/collect/origins/origins.h"
#include "gc/heap/site.h"
#include "gc/observe/record/profile.h"
#include "gc/observe/record/recorder.h"
#include "gc/observe/record/sampler.h"
#include "gc/observe/record/timeline.h"

static struct snapshot_amount *amount_for(struct snapshot_site *site, enum fate fate)
{
    _Static_assert(offsetof(struct snapshot_site, encoded) - offsetof(struct snapshot_site, live) ==
                       FATE_ENCODED * sizeof site->live,
                   "fates are in the order of a site's amounts");
    return (void *)((char *)site + offsetof(struct snapshot_site, live) + fate * sizeof site->live);
}

static bool is_lost(enum fate fate)
{
    return fate != FATE_LIVE && fate != FATE_ENCODED;
}

static uint32_t caller_node(struct sums *sums, unsigned site)
{
    uint64_t known = hash_map_get(&sums->caller_nodes, site + 1);
    if (known)
        return (uint32_t)known - 1;
    uintptr_t frames[SITE_FRAMES];
    struct branch stack = {STACK_EMPTY, 0};
    for (size_t count = calltree_init() ? site_frames(site, frames) : 0; count-- > 0;)
        stack = calltree_child(stack, calltree_number_call(frames[count]));
    uint32_t node = stack.node;
    hash_map_put(&sums->caller_nodes, site + 1, node + 1);
    return node;
}

uint32_t sums_node(struct sums *sums, struct block block, struct allocation allocation)
{
    unsigned site = word_site(*block.word);
    return allocation.node != STACK_EMPTY || site < SITE_MALLOC ? allocation.node
                                                                : caller_node(sums, site);
}

static uint32_t site_of_node(struct sums *sums, uint32_t node)
{
    if (node + 1 != sums->last_node) {
        sums->last_node = node + 1;
        sums->last_site = snapshot_site_number(sums->snapshot, node);
    }
    return sums->last_site;
}

uint32_t sums_site(struct sums *sums, struct block block, struct allocation allocation)
{
    return site_of_node(sums, sums_node(sums, block, allocation));
}

static void add_to_node(struct sums *sums, uint32_t node, enum fate fate,
                        struct snapshot_amount amount)
{
    uint32_t site = site_of_node(sums, node);
    amount_add(amount_for(snapshot_site_at(sums->snapshot, site), fate), amount);
}

/* NULL when memory runs out. */
static struct origin_counts *counts_of(struct sums *sums, unsigned origin)
{
    uint64_t number = hash_map_get(&sums->origin_numbers, origin + 1);
    if (!number && ARRAY_PUSH(&sums->origins, (struct origin_counts){.origin = origin})) {
        number = sums->origins.count;
        hash_map_put(&sums->origin_numbers, origin + 1, number);
    }
    return number ? &sums->origins.items[number - 1] : NULL;
}

void sums_add(struct sums *sums, struct block block, struct allocation allocation, enum fate fate)
{
    struct snapshot_amount amount = {allocation.bytes, 1};
    if (allocation.is_collected && fate == FATE_LIVE && !sums->is_brief)
        add_to_node(sums, allocation.node, fate, amount);
    if (!allocation.is_own)
        return;
    if (sums->is_brief && fate == FATE_LIVE) {
        add_to_node(sums, STACK_EMPTY, fate, amount);
        return;
    }
    bool has_stack = allocation.node != STACK_EMPTY;
    if (has_stack && is_lost(fate))
        sums->lost_by_tick[allocation.tick] += amount.bytes;
    struct origin_counts *counts = NULL;
    /* A large block stands for no others, since their sizes differ. */
    unsigned class_index = unit_of(block.start)->class_index;
    if (allocations.stacks == STACKS_SAMPLED && fate != FATE_ENCODED && class_index != CLASS_LARGE)
        counts = counts_of(sums, sampler_origin(word_site(*block.word), class_index));
    if (counts)
        (has_stack ? counts->sampled : counts->unsampled)[fate]++;
    if (has_stack || !counts)
        add_to_node(sums, sums_node(sums, block, allocation), fate, amount);
}

static void add_unrecorded(struct sums *sums, const struct origin *origin)
{
    unsigned site = origin->site->site;
    struct origin_counts *counts = counts_of(sums, sampler_origin(site, origin->class_index));
    uint64_t blocks =
        counts ? size_minus(origin->reclaimed_count, counts->sampled[FATE_RECLAIMED]) : 0;
    if (blocks && origin->class_index == CLASS_LARGE)
        add_to_node(sums, caller_node(sums, site), FATE_RECLAIMED,
                    (struct snapshot_amount){
                        origin->reclaimed_bytes / origin->reclaimed_count * blocks, blocks});
    else if (blocks)
        counts->unsampled[FATE_RECLAIMED] = blocks;
}

/* The collector counts what it has reclaimed, of which the recorded stacks tell a part. */
static void add_reclaimed(struct sums *sums)
{
    for (uint32_t node = 0; allocations.has_reclaimed && allocations_totals(node); node++) {
        struct snapshot_amount reclaimed = allocations_totals(node)->reclaimed;
        if (!reclaimed.blocks)
            continue;
        add_to_node(sums, node, FATE_RECLAIMED, reclaimed);
        struct origin_counts *counts = counts_of(sums, calltree_label_of(node));
        if (counts)
            counts->sampled[FATE_RECLAIMED] += reclaimed.blocks;
    }
    for (unsigned tick = 0; allocations.has_reclaimed && tick < TICKS; tick++)
        sums->lost_by_tick[tick] += allocations.reclaimed_bytes[tick];
    FOR_EACH_ORIGIN (origin)
        if (allocations.stacks != STACKS_ALL)
            add_unrecorded(sums, origin);
}

/* Gives the node its share of what is left, so the last sample of an origin gets all of it. */
static void share_out(struct sums *sums, uint32_t node, enum fate fate)
{
    struct origin_counts *counts = counts_of(sums, calltree_label_of(node));
    struct snapshot_amount *amount = amount_for(snapshot_site(sums->snapshot, node), fate);
    if (!counts || !amount->blocks || amount->blocks > counts->sampled[fate])
        return;
    uint64_t blocks = (uint64_t)((unsigned __int128)counts->unsampled[fate] * amount->blocks /
                                 counts->sampled[fate]);
    counts->sampled[fate] -= amount->blocks;
    counts->unsampled[fate] -= blocks;
    amount_add(amount,
               (struct snapshot_amount){
                   (uint64_t)((unsigned __int128)amount->bytes * blocks / amount->blocks), blocks});
}

static void add_unsampled(struct sums *sums)
{
    for (uint32_t node = 1; sums->origins.count && node < calltree.node_count; node++)
        for (enum fate fate = 0; fate < FATE_ENCODED; fate++)
            if (snapshot_has_site(sums->snapshot, node))
                share_out(sums, node, fate);
    ARRAY_EACH (counts, &sums->origins)
        for (enum fate fate = 0; fate < FATE_ENCODED; fate++) {
            uint64_t blocks = counts->unsampled[fate];
            uint64_t slot_bytes = size_classes[counts->origin % CLASS_COUNT].slot_bytes;
            if (blocks)
                add_to_node(sums, caller_node(sums, counts->origin / CLASS_COUNT), fate,
                            (struct snapshot_amount){blocks * slot_bytes, blocks});
        }
}

static void add_allocated_to(struct snapshot *snapshot, uint32_t node, struct snapshot_amount more)
{
    if (!more.blocks || !(allocations.is_profiled || snapshot_has_site(snapshot, node)))
        return;
    struct snapshot_site *site = snapshot_site(snapshot, node);
    struct profile_amounts usage = profile_of(node);
    amount_add(&site->allocated, more);
    site->peak = usage.peak;
    site->temporary = usage.temporary;
}

static void add_allocated(struct snapshot *snapshot)
{
    if (allocations.is_profiled)
        profile_update();
    for (uint32_t node = 0; node < calltree.node_count && allocations_totals(node); node++)
        add_allocated_to(snapshot, node, allocations_totals(node)->allocated);
    for (const struct recorder *recorder = recorder_first(); recorder; recorder = recorder->next)
        for (size_t i = 0; i < GENC_COUNT(recorder->counts); i++) {
            struct recorder_count count = recorder->counts[i];
            add_allocated_to(snapshot, count.node,
                             (struct snapshot_amount){count.bytes, count.blocks});
        }
}

static void finish_site(struct sums *sums, struct snapshot_site *site)
{
    struct snapshot_amount all = {0};
    for (enum fate fate = 0; fate < FATES; fate++) {
        amount_add(&all, *amount_for(site, fate));
        if (is_lost(fate))
            amount_add(&sums->lost, *amount_for(site, fate));
    }
    /* Without a count, or if a thread was stopped in the middle of one, this is the least. */
    site->allocated.bytes = GENC_MAX(site->allocated.bytes, all.bytes);
    site->allocated.blocks = GENC_MAX(site->allocated.blocks, all.blocks);
}

void sums_finish(struct sums *sums)
{
    struct snapshot *snapshot = sums->snapshot;
    add_reclaimed(sums);
    add_unsampled(sums);
    add_allocated(snapshot);
    for (uint32_t site = 0; site < snapshot_site_count(snapshot); site++)
        finish_site(sums, snapshot_site_at(snapshot, site));

    struct snapshot_sample samples[SNAPSHOT_SAMPLES_MAX];
    size_t count = timeline_list(sums->lost_by_tick, sums->lost.bytes, samples);
    ARRAY_APPEND(&snapshot->sections[SNAPSHOT_SAMPLES], samples, count * sizeof *samples);
    ARRAY_RELEASE(&sums->origins);
    hash_map_release(&sums->origin_numbers);
    hash_map_release(&sums->caller_nodes);
}
