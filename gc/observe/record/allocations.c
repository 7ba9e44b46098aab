#include "gc/observe/record/allocations.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/window.h"

#include <sys/mman.h>

#define TOTALS_BYTES (sizeof(struct node_totals) << STACK_BITS)

struct allocations allocations;

static void clear(const struct allocations_table *table)
{
    if (table->mapped_bytes &&
        sys_call(SYS_madvise, table->start, table->mapped_bytes, MADV_DONTNEED) < 0)
        memset(table->start, 0, table->mapped_bytes);
}

static void forget_reclaimed(void)
{
    if (allocations.has_reclaimed)
        memset(allocations.reclaimed_bytes, 0, sizeof allocations.reclaimed_bytes);
    allocations.has_reclaimed = false;
}

void allocations_reset(void)
{
    clear(&allocations.records);
    clear(&allocations.totals);
    forget_reclaimed();
    allocations.totals.start = (char *)window_part(WINDOW_ALLOCATIONS).start;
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
    if (added.start < added.end && added.end <= window_part(WINDOW_ALLOCATIONS).end &&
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
    allocations.generation = (allocations.generation + 1) % (1U << GENERATION_BITS);
    forget_reclaimed();
    uintptr_t start = (uintptr_t)allocations.totals.start;
    if (allocations.totals.mapped_bytes)
        window_unmap((struct range){start, start + allocations.totals.mapped_bytes});
    allocations.totals.mapped_bytes = 0;
}

void allocations_reclaim(struct block block)
{
    struct allocation allocation = allocation_last(block);
    struct node_totals *totals = allocations_totals(allocation.node);
    if (totals && allocation.is_own && allocation.node != STACK_EMPTY) {
        amount_add(&totals->reclaimed, (struct snapshot_amount){allocation.bytes, 1});
        allocations.reclaimed_bytes[allocation.tick] += allocation.bytes;
        allocations.has_reclaimed = true;
    }
}
