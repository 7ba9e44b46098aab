/* Accounts of lost blocks. A block's origin is its call site and size class. Collector's lock held,
 * except where it says otherwise. */
#pragma once

#include "gc/heap/heap.h"

enum { COHORTS = STATE_COHORT_MASK + 1 };

/* Threads that free lost blocks race with the collector, so sizes may drift, even below zero. */
struct origin {
    struct site_account *site;
    struct origin *next; /* of that site */
    unsigned class_index;
    ptrdiff_t waiting_bytes, held_bytes;
    uint64_t reclaimed_bytes, reclaimed_count;
    uint32_t first_loss_cycle, last_loss_cycle;
    uint8_t trust;   /* each step doubles its allowance */
    bool shows_life; /* the program has used one of its lost blocks since the last cycle */
    bool is_convicted;
};

struct site_account {
    unsigned site;
    struct site_account *next;
    struct origin *origins;
    bool is_convicted;  /* in every class that has not shown life */
    bool is_keyed;      /* its blocks have names under some constant, so none is reclaimed */
    bool is_sole_keyed; /* and no other site accounts for those names */
    bool has_rings;     /* of XOR links, or has had: it stays keyed for good */
    /* convict.c's, of the origins that are not convicted. */
    size_t weight_bytes;
    bool is_losing;
};

/* The sites that have ever lost a block. */
struct site_account *origins_sites(void);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define FOR_EACH_SITE(account)                                                                     \
    for (struct site_account *account = origins_sites(); (account); (account) = (account)->next)

#define FOR_EACH_ORIGIN(origin)                                                                    \
    FOR_EACH_SITE (origin##_site)                                                                  \
        for (struct origin *origin = origin##_site->origins; (origin); (origin) = (origin)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

struct site_account *origins_find_site(unsigned site);

/* Any thread. NULL if it has lost nothing, or is not from malloc. */
struct origin *origin_find(unsigned site, unsigned class_index);

/* Any marker. NULL if it is not from malloc. If memory is short, one that is never convicted. */
struct origin *origin_get(unsigned site, unsigned class_index);

size_t origins_count(void);

/* Whether origin_get has ever been short of memory. */
bool origins_are_incomplete(void);

static inline size_t origin_bytes(const struct origin *origin)
{
    return (size_t)GENC_MAX(origin->waiting_bytes, 0) + (size_t)GENC_MAX(origin->held_bytes, 0);
}

/* Whether its lost blocks are held when they have waited, and not reclaimed. */
static inline bool origin_is_spared(const struct origin *origin)
{
    return origin && (!origin->is_convicted || origin->site->is_keyed);
}

/* Losses are dated by a count of cycles, which this advances and returns. */
uint32_t origins_begin_cycle(void);

/* Any thread. Blocks start or stop waiting, or a held block keeps this much. `origin` may be NULL
 * in the first two. */
void origin_add_waiting(struct origin *origin, unsigned cohort, size_t bytes);
void origin_remove_waiting(struct origin *origin, unsigned cohort, size_t bytes);
void origin_charge(struct origin *origin, ptrdiff_t bytes);

size_t cohort_bytes(unsigned cohort);
void cohort_reset(unsigned cohort);

/* Any thread. The program has freed or resized a lost or held block. */
void origins_note_life(struct block block, slot_word word, bool freed);

/* A marker's changes to the accounts, gathered so that markers do not fight over them. */
struct origin_changes {
    struct {
        slot_word word;
        uint8_t class_index;
        ptrdiff_t bytes;
    } entries[16];
};

/* Any marker. Blocks with this word, whose state is lost, have come or gone. */
void origin_changes_add(struct origin_changes *changes, slot_word word, unsigned class_index,
                        ptrdiff_t bytes);
void origin_changes_settle(struct origin_changes *changes);
