#include "gc/observe/record/allocations.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/window.h"

#include <sys/mman.h>

#define TOTALS_BYTES (sizeof(struct node_totals) << STACK_BITS)

struct allocations allocations;

void allocations_init(void)
{
    allocations.totals.start = (char *)window_part(WINDOW_LEDGER).start;
    allocations.records.start = allocations.totals.start + TOTALS_BYTES;
}

bool allocations_grow(struct allocations_table *table, size_t bytes)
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
        if (is_huge && options.huge_pages && allocations.stacks == STACKS_ALL)
            sys_call(SYS_madvise, added.start, range_bytes(added), MADV_HUGEPAGE);
        __atomic_store_n(&table->mapped_bytes, added.end - start, __ATOMIC_RELEASE);
    }
    heap_unlock(&calltree.lock);
    return bytes <= GENC_LOAD(table->mapped_bytes);
}

void allocations_after_fork(void)
{
    allocations.generation = (allocations.generation + 1) % (1U << ALLOCATION_GENERATION_BITS);
    uintptr_t start = (uintptr_t)allocations.totals.start;
    if (allocations.totals.mapped_bytes)
        window_unmap((struct range){start, start + allocations.totals.mapped_bytes});
    allocations.totals.mapped_bytes = 0;
}

void allocations_reclaim(struct block block)
{
    struct allocation record = allocation_of(block);
    struct node_totals *totals = allocations_totals(record.node);
    if (totals && record.generation == allocations.generation) {
        amount_add(&totals->reclaimed, (struct snapshot_amount){record.bytes, 1});
        totals->reclaimed_slot_bytes += block.slot_bytes;
        allocations.has_reclaimed = true;
    }
}
