/* Each new peak gets a number. A stack whose amount has not changed since the last one still holds
 * what it held then, so its share is copied only just before its next change. */
#include "gc/observe/record/profile.h"

#include "base/array.h"
#include "base/sys.h"

struct node_usage {
    struct profile_amounts usage;
    struct snapshot_amount held;
    uint64_t peak_number; /* that usage.peak is for */
};

/* Under the call tree's lock. */
static struct ARRAY(struct node_usage) nodes;
static struct {
    uint64_t held_bytes, peak_bytes, peak_number, peak_ns;
} total;

/* Not the block's address, since this is a root. */
static GENC_THREAD_LOCAL const slot_word *last_allocated;

/* Amounts wrap, so they can be negative. A signal handler that interrupted the allocator is not
 * counted, and neither are its blocks. */
static void change(uint32_t node, struct snapshot_amount by, bool is_temporary)
{
    if (node == STACK_EMPTY || heap_lock_depth)
        return;
    heap_lock(&calltree.lock);
    if (node < nodes.count || ARRAY_RESIZE(&nodes, node + 1)) {
        struct node_usage *each = &nodes.items[node];
        if (each->peak_number != total.peak_number) {
            each->peak_number = total.peak_number;
            each->usage.peak = each->held;
        }
        amount_add(&each->held, by);
        if (is_temporary)
            amount_add(&each->usage.temporary, (struct snapshot_amount){-by.bytes, 1});
        total.held_bytes += by.bytes;
        if ((int64_t)(total.held_bytes - total.peak_bytes) > 0) {
            total.peak_bytes = total.held_bytes;
            total.peak_number++;
            total.peak_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE);
        }
    }
    heap_unlock(&calltree.lock);
}

void profile_allocated(const slot_word *word, uint32_t node, size_t bytes)
{
    last_allocated = word;
    change(node, (struct snapshot_amount){bytes, 1}, false);
}

void profile_freed(const slot_word *word, struct allocation allocation)
{
    if (allocation.is_own)
        change(allocation.node, (struct snapshot_amount){-allocation.bytes, UINT64_MAX},
               last_allocated == word);
}

struct profile_amounts profile_of(uint32_t node)
{
    if (node >= nodes.count)
        return (struct profile_amounts){0};
    const struct node_usage *each = &nodes.items[node];
    bool has_changed = each->peak_number == total.peak_number;
    return (struct profile_amounts){has_changed ? each->usage.peak : each->held,
                                    each->usage.temporary};
}

uint64_t profile_peak_ns(void)
{
    return GENC_LOAD(total.peak_ns);
}

void profile_after_fork(void)
{
    ARRAY_RELEASE(&nodes);
    memset(&total, 0, sizeof total);
}
