/* What past cycles have shown about the program, for planning and pacing the next ones. */
#pragma once

#include "gc/collect/policy/observed.h"

/* The usual nursery. It may grow to the second, and beyond where cycles scan a lot. */
#define NURSERY_BYTES (12 * MIB)
#define NURSERY_MAX_BYTES (20 * MIB)
/* The least where genc replaces Boehm's collector, whose heap starts tiny. */
#define BOEHM_NURSERY_BYTES (6 * MIB)
/* On a heap this large, short pauses come before throughput. */
#define LARGE_HEAP_BYTES (256 * MIB)
/* Below this, scanning the old space costs less than tracking it. */
#define TRACK_BYTES (2 * MIB)
/* Cycles that nothing calls for may take one part in this many of the time. */
enum { NEGLIGIBLE_SHARE = 100 };

/* All zero at first. */
struct history {
    struct outcome last; /* `after_bytes` and `ended_ns` are 0 before the first cycle */
    size_t grown_bytes;  /* before the last cycle */
    double bytes_per_ns; /* how fast */
    size_t live_bytes;
    size_t least_bytes; /* the smallest that the heap has been seen since */

    bool productive;     /* the last cycle found enough dead to have been worth running */
    bool leaking;        /* cycles have been productive lately */
    size_t barren_bytes; /* growth since one last was */
    uint64_t rested_ns;  /* when the last cycle ended, or the process began */
    uint64_t repaid_ns;  /* from then on, all barren cycles are a negligible share of its life */

    size_t old_bytes, mean_promoted_bytes;
    size_t old_limit_bytes; /* the old space may grow to this between full cycles */
    unsigned crowded_age;   /* blocks of this age filled half the survivor budget; or 0 */

    uint64_t full_ns, minor_ns; /* of the last cycle of each kind */
    size_t full_bytes;          /* what the last full cycle marked */
    size_t full_after_bytes;    /* and the heap that it left */
    size_t full_scanned_bytes;  /* the part of that which may hold pointers */
    uint64_t minors_since_full_ns;
    size_t rescanned_bytes;    /* of old blocks, by the last minor cycle */
    unsigned costly_minors;    /* in a row, that saved nothing */
    unsigned rest_cycles;      /* how many full cycles the last such row was answered with */
    unsigned full_cycles_owed; /* before minor cycles are tried again */
    bool slices_are_costly;
    unsigned wasted_clones;        /* in a row */
    unsigned uncloned_cycles_owed; /* before a copy is tried again */
};

/* As a process begins, also by a fork: time that its parent spent earns it no cycle. */
void history_start(struct history *history, uint64_t now_ns);

void history_learn(struct history *history, const struct options *settings,
                   const struct outcome *cycle);

/* The most that a heap should be where genc replaces Boehm's collector, which lets it reach about
 * 1.7 times what is live, and less where blocks are atomic. The rest is for side words. */
static inline size_t history_boehm_bytes(const struct history *history)
{
    return history->full_after_bytes + BOEHM_NURSERY_BYTES +
           (history->full_after_bytes + history->full_scanned_bytes) * 3 / 10;
}

/* What a cycle would find live. */
static inline size_t history_live_bytes(const struct history *history, const struct situation *now)
{
    return history->leaking ? history->live_bytes : now->used_bytes;
}

/* What a full cycle would take. */
uint64_t history_full_ns(const struct history *history, size_t live_bytes);
