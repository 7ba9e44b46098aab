#include "gc/observe/findings.h"

#include "gc/heap/arena.h"
#include "gc/observe/record/misuse.h"

static uint64_t add_bad_frees(struct snapshot *snapshot)
{
    ARRAY_EACH (misuse, misuse_all()) {
        struct snapshot_bad_free record = {.count = misuse->count, .kind = misuse->kind};
        record.stack = snapshot_stack(snapshot, misuse->node);
        record.allocation = snapshot_stack(snapshot, misuse->allocation_node);
        SNAPSHOT_ADD(snapshot, SNAPSHOT_BAD_FREES, record);
    }
    return misuse_all()->count;
}

void findings_lock(void)
{
    calltree_refresh();
    lock_acquire(&calltree.lock);
    arena_lock_heap();
}

void findings_unlock(void)
{
    arena_unlock_heap();
    lock_release(&calltree.lock);
}

void findings_gather(struct findings *findings, enum snapshot_cause cause,
                     const char *(*classify)(struct sums *sums))
{
    struct sums sums = {.snapshot = &findings->snapshot,
                        .is_brief = !publish_wants_live_sites(cause)};
    findings->failure = classify(&sums);
    sums_finish(&sums);
    findings->lost = sums.lost;
    findings->bad_free_count = add_bad_frees(sums.snapshot);
    findings_unlock();
}
