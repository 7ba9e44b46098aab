/* A thread's state for recording allocations. It is lent to one call at a time, so a signal handler
 * that interrupts malloc, or a thread that is past its destructors, borrows another. */
#pragma once

#include "gc/observe/record/recent.h"

/* Allocations not yet added to the totals, whose totals threads would otherwise contend for. */
struct recorder_count {
    uint32_t node;
    uint32_t blocks;
    uint64_t bytes;
};

/* For a profile: a block came or went. */
struct recorder_event {
    uint32_t node;
    bool is_free, is_temporary;
    uint64_t bytes;
};

/* A ring that the borrower adds to, and that any holder of the call tree's lock empties. */
struct recorder_events {
    uint32_t start, end;
    size_t waiting_bytes;
    const void *last_allocated; /* its side word, which is no root */
    struct recorder_event ring[128];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a short run touches only its start */
struct recorder {
    struct recorder *next, *next_spare;
    struct recorder_count counts[1024];
    struct recent recent;
    struct recorder_events events;
};

GENC_SHARED GENC_THREAD_LOCAL struct recorder *recorder_at_hand;

/* NULL when memory runs out, or when this thread was interrupted while it held a lock.
 * The loan is a section: see base/section.h. */
struct recorder *recorder_borrow(void);
void recorder_return(struct recorder *recorder);

/* Adds the count to the totals, and starts one for `node`. */
void recorder_flush(struct recorder_count *count, uint32_t node);

/* The stack from `frame` outwards, as a node of the call tree. */
uint32_t recorder_capture(const struct frame *frame);

GENC_INLINE void recorder_count(struct recorder *recorder, uint32_t node, size_t bytes)
{
    struct recorder_count *count = &recorder->counts[node % GENC_COUNT(recorder->counts)];
    if (GENC_UNLIKELY(count->node != node || count->blocks == UINT32_MAX))
        recorder_flush(count, node);
    count->blocks++;
    count->bytes += bytes;
}

/* Call tree's lock held. Every recorder, in use or not. */
struct recorder *recorder_first(void);

/* In the child. */
void recorder_after_fork(void);
