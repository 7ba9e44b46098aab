/* The quarantine's accounts and decisions. A program can hide a pointer from any scan, so an
 * unreachable malloc block is only lost, and waits with the cohort that was lost with it.
 *
 * Cohorts expire oldest first, and only while lost bytes pass the budget. An older loss cannot be
 * reachable from a newer one, so waiting needs no tracing. At expiry the blocks of a convicted
 * origin (a call site and size class) are reclaimed. The rest are held: they become roots, and what
 * they reach is charged to their origin. Collector's lock held, except where it says otherwise. */
#pragma once

#include "gc/heap/heap.h"

struct origin;

struct quarantine_plan {
    unsigned new_cohort;
    uint32_t expiring; /* a bit for each cohort */
    bool has_spared;   /* some lost or held block may need holding */
};

struct quarantine_totals {
    size_t waiting_bytes, held_bytes;
    size_t first_loss_bytes; /* of origins that had lost nothing before the last cycle */
    size_t convicted_count;
};

struct quarantine_outlook {
    bool full;
    size_t budget_bytes;
    size_t expected_bytes; /* a guess at what this cycle will find lost */
    bool desperate;        /* an allocation fails unless lost blocks are given up */
};

/* False if there is no memory for the accounts. */
bool quarantine_begin(const struct quarantine_outlook *outlook, struct quarantine_plan *plan);

/* After the sweep. `expired` tells whether the plan's cohorts really expired. */
void quarantine_end(bool expired);

/* NULL for a block that is not from malloc. */
struct origin *quarantine_origin(unsigned site, unsigned class_index);
bool quarantine_spares(const struct origin *origin);

/* Accounts for blocks that start or stop waiting, and for what a held block keeps. */
void quarantine_add(struct origin *origin, unsigned cohort, size_t bytes);
void quarantine_remove(struct origin *origin, unsigned cohort, size_t bytes);
void quarantine_charge(struct origin *origin, size_t bytes);

/* Convicts the largest origins that are still losing, until the others fit in half the budget.
 * Worth repeating as charges grow. */
void quarantine_convict(void);

/* A marker's changes to the accounts, gathered so that markers do not fight over them. */
struct quarantine_tally {
    struct {
        slot_word word;
        uint8_t class_index;
        ptrdiff_t bytes;
    } entries[16];
};

/* From any marker: a block that was or now is lost or held has had its state changed. */
void quarantine_note_marked(struct quarantine_tally *tally, struct block block, slot_word before,
                            unsigned state);
void quarantine_settle(struct quarantine_tally *tally);

/* From any thread, without the lock: the program freed or resized a lost or held block. */
void quarantine_note_life(struct block block, slot_word word, bool freed);

void quarantine_totals(struct quarantine_totals *out);
