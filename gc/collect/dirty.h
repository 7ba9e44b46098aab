/* Old-to-young pointers, and writes during a sliced cycle. A page is scanned again unless the
 * tracker knows that it is unwritten and its card says that it points to nothing young.
 * Inside world_enter; `tracked` is what tracker_ready last said. */
#pragma once

#include "base/range.h"

enum dirty_scan {
    DIRTY_NOTHING,    /* a full cycle has just marked everything: only note the written pages */
    DIRTY_OLD_BLOCKS, /* a minor cycle starts: old blocks on written or carded pages */
    DIRTY_ALL_BLACK,  /* a sliced cycle goes on: black blocks on written pages */
};

/* World stopped, as a full cycle starts. */
void dirty_forget_cards(void);

/* World stopped. Pushes pages for the marker to scan again. */
void dirty_push(enum dirty_scan scan, bool tracked);

/* World running, pages lock held. Protects the heap from `*unit` on and pushes the black blocks of
 * the pages that had been written, adding those to `*written_bytes`. True at the heap's end. */
bool dirty_preclean(bool old_only, size_t *unit, size_t *written_bytes, uint64_t deadline_ns);

/* In the stop that completed marking, after the sweep. Protects the old pages that dirty_push
 * found written, except those that keep being written. */
void dirty_protect_quiet(void);

/* After a cycle. Free memory is about to be reused, and each protected page would cost a fault. */
void dirty_unprotect_free(uint64_t deadline_ns);
