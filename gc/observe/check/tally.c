#include "gc/observe/check/tally.h"

#include "base/options.h"
#include "gc/collect/log/counters.h"
#include "gc/observe/record/recorder.h"

static struct snapshot_amount *amount_for(struct snapshot_site *site, enum tally_fate fate)
{
    _Static_assert(offsetof(struct snapshot_site, reclaimed) -
                           offsetof(struct snapshot_site, live) ==
                       TALLY_RECLAIMED * sizeof site->live,
                   "fates are in the order of a site's amounts");
    return (void *)((char *)site + offsetof(struct snapshot_site, live) + fate * sizeof site->live);
}

bool tally_block(struct tally *tally, struct block block, enum tally_fate fate)
{
    struct ledger_record record = ledger_read(block);
    if (!tally_counts(block, record))
        return false;
    struct snapshot_amount amount = {record.bytes, 1};
    if (fate != TALLY_LIVE)
        amount_add(&tally->lost, amount);
    if (ledger.stacks == STACKS_SAMPLED) {
        unsigned class_index = unit_of(block.start)->class_index;
        tally->all_bytes[class_index][fate] += block.slot_bytes;
        if (record.node == STACK_EMPTY)
            return false;
        tally->sampled_bytes[class_index][fate] += block.slot_bytes;
    }
    uint32_t node = tally->is_brief && fate == TALLY_LIVE ? STACK_EMPTY : record.node;
    if (node + 1 != tally->last_node) {
        tally->last_node = node + 1;
        tally->last_site = snapshot_site_number(tally->snapshot, node);
    }
    amount_add(amount_for(snapshot_site_at(tally->snapshot, tally->last_site), fate), amount);
    return true;
}

static void add_reclaimed(struct tally *tally)
{
    if (!ledger.has_reclaimed)
        return;
    for (uint32_t node = 0; node < calltree.node_count && ledger_totals(node); node++) {
        const struct ledger_totals *totals = ledger_totals(node);
        if (!totals->reclaimed.blocks)
            continue;
        snapshot_site(tally->snapshot, node)->reclaimed = totals->reclaimed;
        tally->sampled_bytes[calltree_label_of(node)][TALLY_RECLAIMED] +=
            totals->reclaimed_slot_bytes;
        amount_add(&tally->lost, totals->reclaimed);
    }
}

static uint64_t scaled(uint64_t value, uint64_t all, uint64_t sampled)
{
    return sampled ? (uint64_t)((double)value * (double)all / (double)sampled + 0.5) : value;
}

/* Each sample stands for an equal share of the blocks of its size class that met the same fate.
 * Where there is no sample, the blocks go to the site without a stack. */
static void scale_samples(struct tally *tally, enum tally_fate fate)
{
    for (uint32_t node = 1; node < calltree.node_count; node++) {
        if (!snapshot_has_site(tally->snapshot, node))
            continue;
        struct snapshot_amount *amount = amount_for(snapshot_site(tally->snapshot, node), fate);
        uint64_t all = tally->all_bytes[calltree_label_of(node)][fate];
        uint64_t sampled = tally->sampled_bytes[calltree_label_of(node)][fate];
        *amount = (struct snapshot_amount){scaled(amount->bytes, all, sampled),
                                           scaled(amount->blocks, all, sampled)};
    }
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        uint64_t bytes = tally->all_bytes[class_index][fate];
        /* In a child, these may all be its parent's. */
        if (!bytes || (ledger.generation && fate != TALLY_RECLAIMED) ||
            tally->sampled_bytes[class_index][fate])
            continue;
        uint64_t blocks =
            class_index == CLASS_LARGE ? 1 : bytes / size_classes[class_index].slot_bytes;
        amount_add(amount_for(snapshot_site(tally->snapshot, STACK_EMPTY), fate),
                   (struct snapshot_amount){bytes, blocks});
    }
}

/* Without a count, or when a thread was stopped in the middle of one, this is the least it can be.
 */
static void raise_allocated(struct snapshot_site *site)
{
    struct snapshot_amount least = {0};
    for (enum tally_fate fate = 0; fate < TALLY_FATES; fate++)
        amount_add(&least, *amount_for(site, fate));
    site->allocated.bytes = GENC_MAX(site->allocated.bytes, least.bytes);
    site->allocated.blocks = GENC_MAX(site->allocated.blocks, least.blocks);
}

void tally_finish(struct tally *tally)
{
    struct snapshot *snapshot = tally->snapshot;
    add_reclaimed(tally);
    if (ledger.stacks != STACKS_ALL) {
        for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++)
            tally->all_bytes[class_index][TALLY_RECLAIMED] =
                counters.malloc_reclaimed_bytes[class_index];
        for (enum tally_fate fate = 0; fate < TALLY_FATES; fate++)
            scale_samples(tally, fate);
    }
    for (uint32_t node = 0; node < calltree.node_count && ledger_totals(node); node++)
        if (snapshot_has_site(snapshot, node))
            amount_add(&snapshot_site(snapshot, node)->allocated, ledger_totals(node)->allocated);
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
