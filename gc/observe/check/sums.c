#include "gc/observe/check/sums.h"

#include "base/options.h"
#include "gc/collect/log/counters.h"
#include "gc/observe/record/recorder.h"

static struct snapshot_amount *amount_for(struct snapshot_site *site, enum fate fate)
{
    _Static_assert(offsetof(struct snapshot_site, reclaimed) -
                           offsetof(struct snapshot_site, live) ==
                       FATE_RECLAIMED * sizeof site->live,
                   "fates are in the order of a site's amounts");
    return (void *)((char *)site + offsetof(struct snapshot_site, live) + fate * sizeof site->live);
}

bool sums_add(struct sums *sums, struct block block, enum fate fate)
{
    struct allocation record = allocation_of(block);
    if (!sums_count(block, record))
        return false;
    struct snapshot_amount amount = {record.bytes, 1};
    if (fate != FATE_LIVE)
        amount_add(&sums->lost, amount);
    if (allocations.stacks == STACKS_SAMPLED) {
        unsigned class_index = unit_of(block.start)->class_index;
        sums->all_bytes[class_index][fate] += block.slot_bytes;
        if (record.node == STACK_EMPTY)
            return false;
        sums->sampled_bytes[class_index][fate] += block.slot_bytes;
    }
    uint32_t node = sums->is_brief && fate == FATE_LIVE ? STACK_EMPTY : record.node;
    if (node + 1 != sums->last_node) {
        sums->last_node = node + 1;
        sums->last_site = snapshot_site_number(sums->snapshot, node);
    }
    amount_add(amount_for(snapshot_site_at(sums->snapshot, sums->last_site), fate), amount);
    return true;
}

static void add_reclaimed(struct sums *sums)
{
    if (!allocations.has_reclaimed)
        return;
    for (uint32_t node = 0; node < calltree.node_count && allocations_totals(node); node++) {
        const struct node_totals *totals = allocations_totals(node);
        if (!totals->reclaimed.blocks)
            continue;
        snapshot_site(sums->snapshot, node)->reclaimed = totals->reclaimed;
        sums->sampled_bytes[calltree_label_of(node)][FATE_RECLAIMED] +=
            totals->reclaimed_slot_bytes;
        amount_add(&sums->lost, totals->reclaimed);
    }
}

static uint64_t scaled(uint64_t value, uint64_t all, uint64_t sampled)
{
    return sampled ? (uint64_t)((double)value * (double)all / (double)sampled + 0.5) : value;
}

/* Each sample stands for an equal share of the blocks of its size class that met the same fate.
 * Where there is no sample, the blocks go to the site without a stack. */
static void scale_samples(struct sums *sums, enum fate fate)
{
    for (uint32_t node = 1; node < calltree.node_count; node++) {
        if (!snapshot_has_site(sums->snapshot, node))
            continue;
        struct snapshot_amount *amount = amount_for(snapshot_site(sums->snapshot, node), fate);
        uint64_t all = sums->all_bytes[calltree_label_of(node)][fate];
        uint64_t sampled = sums->sampled_bytes[calltree_label_of(node)][fate];
        *amount = (struct snapshot_amount){scaled(amount->bytes, all, sampled),
                                           scaled(amount->blocks, all, sampled)};
    }
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        uint64_t bytes = sums->all_bytes[class_index][fate];
        /* In a child, these may all be its parent's. */
        if (!bytes || (allocations.generation && fate != FATE_RECLAIMED) ||
            sums->sampled_bytes[class_index][fate])
            continue;
        uint64_t blocks =
            class_index == CLASS_LARGE ? 1 : bytes / size_classes[class_index].slot_bytes;
        amount_add(amount_for(snapshot_site(sums->snapshot, STACK_EMPTY), fate),
                   (struct snapshot_amount){bytes, blocks});
    }
}

/* Without a count, or when a thread was stopped in the middle of one, this is the least it can be.
 */
static void raise_allocated(struct snapshot_site *site)
{
    struct snapshot_amount least = {0};
    for (enum fate fate = 0; fate < FATES; fate++)
        amount_add(&least, *amount_for(site, fate));
    site->allocated.bytes = GENC_MAX(site->allocated.bytes, least.bytes);
    site->allocated.blocks = GENC_MAX(site->allocated.blocks, least.blocks);
}

void sums_finish(struct sums *sums)
{
    struct snapshot *snapshot = sums->snapshot;
    add_reclaimed(sums);
    if (allocations.stacks != STACKS_ALL) {
        for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++)
            sums->all_bytes[class_index][FATE_RECLAIMED] =
                counters.malloc_reclaimed_bytes[class_index];
        for (enum fate fate = 0; fate < FATES; fate++)
            scale_samples(sums, fate);
    }
    for (uint32_t node = 0; node < calltree.node_count && allocations_totals(node); node++)
        if (snapshot_has_site(snapshot, node))
            amount_add(&snapshot_site(snapshot, node)->allocated,
                       allocations_totals(node)->allocated);
    for (const struct recorder *recorder = recorder_first(); recorder; recorder = recorder->next)
        for (size_t i = 0; i < GENC_COUNT(recorder->counts); i++) {
            struct recorder_count count = recorder->counts[i];
            if (count.blocks && snapshot_has_site(snapshot, count.node))
                amount_add(&snapshot_site(snapshot, count.node)->allocated,
                           (struct snapshot_amount){count.bytes, count.blocks});
        }
    struct list *sites = &snapshot->sections[SNAPSHOT_SITES];
    for (uint32_t i = 0; i < LIST_COUNT(sites, struct snapshot_site); i++)
        raise_allocated(LIST_ITEMS(sites, struct snapshot_site) + i);
}
