#include "gc/observe/record/ledger.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/window.h"

#include <sys/mman.h>

#define TOTALS_BYTES (sizeof(struct ledger_totals) << STACK_BITS)

struct ledger ledger;

void ledger_init(void)
{
    ledger.totals.start = (char *)window_part(WINDOW_LEDGER).start;
    ledger.records.start = ledger.totals.start + TOTALS_BYTES;
}

bool ledger_grow(struct ledger_table *table, size_t bytes)
{
    if (heap_lock_depth)
        return false;
    heap_lock(&calltree.lock);
    uintptr_t start = (uintptr_t)table->start;
    bool is_huge = bytes > HUGE_PAGE_BYTES;
    struct range added = {start + table->mapped_bytes,
                          start + align_up(bytes, is_huge ? HUGE_PAGE_BYTES : 256 * KIB)};
    if (added.start < added.end && added.end <= window_part(WINDOW_LEDGER).end &&
        window_map(added)) {
        if (is_huge && options.huge_pages && ledger.stacks == STACKS_ALL)
            sys_call(SYS_madvise, added.start, range_bytes(added), MADV_HUGEPAGE);
        __atomic_store_n(&table->mapped_bytes, added.end - start, __ATOMIC_RELEASE);
    }
    heap_unlock(&calltree.lock);
    return bytes <= GENC_LOAD(table->mapped_bytes);
}

void ledger_after_fork(void)
{
    ledger.generation = (ledger.generation + 1) % (1U << LEDGER_GENERATION_BITS);
    uintptr_t start = (uintptr_t)ledger.totals.start;
    if (ledger.totals.mapped_bytes)
        window_unmap((struct range){start, start + ledger.totals.mapped_bytes});
    ledger.totals.mapped_bytes = 0;
}

void ledger_reclaim(struct block block)
{
    struct ledger_record record = ledger_read(block);
    struct ledger_totals *totals = ledger_totals(record.node);
    if (totals && record.generation == ledger.generation) {
        amount_add(&totals->reclaimed, (struct snapshot_amount){record.bytes, 1});
        totals->reclaimed_slot_bytes += block.slot_bytes;
        ledger.has_reclaimed = true;
    }
}
