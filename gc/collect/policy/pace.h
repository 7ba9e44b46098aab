/* When the next cycle runs. Cycles follow the heap's growth, not the volume of allocation, and back
 * off while they find nothing. */
#pragma once

#include "gc/collect/policy/history.h"

/* When to decide again. A cycle runs if a pace that was just decided is due at once. */
struct pace {
    size_t due_bytes;
    /* Once the heap is `counts_from_bytes`, it is also due if a request would take it to here. */
    size_t counts_from_bytes, request_due_bytes;
    uint64_t due_ns; /* 0 for never */
};

struct pace pace_decide(struct history *history, const struct situation *now);

/* Before the first decision. It needs no knowledge of the limits. */
struct pace pace_first(const struct history *history, const struct options *settings);

/* After a cycle that could not even begin. */
struct pace pace_postponed(size_t used_bytes, uint64_t now_ns);

/* Whether the next decision has any use for `resident_bytes`, which is slow to learn. */
static inline bool pace_needs_resident(const struct history *history)
{
    return !history->leaking;
}

/* `coming_bytes` are about to be allocated. */
static inline bool pace_is_outgrown(const struct pace *pace, size_t used_bytes, size_t coming_bytes)
{
    return used_bytes >= pace->due_bytes || (used_bytes >= pace->counts_from_bytes &&
                                             used_bytes + coming_bytes >= pace->request_due_bytes);
}

static inline bool pace_is_late(const struct pace *pace, uint64_t now_ns)
{
    return pace->due_ns && now_ns >= pace->due_ns;
}
