/* What is known about allocations: a record for each slot, and totals for each node of the call
 * tree. Both tables grow in place. Freeing a block leaves its record as it is. */
#pragma once

#include "base/options.h"
#include "gc/heap/heap.h"
#include "gc/heap/manual.h"
#include "gc/heap/word_arrays.h"
#include "gc/observe/record/calltree.h"

enum {
    GENERATION_BITS = 4,
    TICK_BITS = 10,
    TICKS = 1 << TICK_BITS,
    LOW_SIZE_BITS = 64 - STACK_BITS - GENERATION_BITS - TICK_BITS,
};

struct allocation_record {
    uint64_t node : STACK_BITS;            /* STACK_EMPTY if nothing is known */
    uint64_t generation : GENERATION_BITS; /* of the process that allocated the block */
    uint64_t tick : TICK_BITS;             /* when, as the timeline counts */
    uint64_t low_bytes : LOW_SIZE_BITS;    /* the slot's size gives the rest */
};

/* A record, unpacked. */
struct allocation {
    uint32_t node;
    uint16_t tick;
    bool is_own;       /* from malloc, and not from before a fork */
    bool is_collected; /* the same for the API's, in a runtime's process: shown, but never lost */
    size_t bytes;
};

/* `allocated` is added to atomically, and `reclaimed` under the collector's lock. */
struct node_totals {
    struct snapshot_amount allocated, reclaimed;
};

struct allocations_table {
    char *start;
    size_t mapped_bytes;
};

struct allocations {
    struct allocations_table records, totals;
    unsigned stacks; /* STACKS_NONE, STACKS_SAMPLED or STACKS_ALL */
    /* Every block has had a record, so the program is told the sizes that it asked for, and the
     * rest of a slot is zero. Otherwise records only say where blocks came from. */
    bool is_exact;
    bool is_profiled;   /* see profile.h */
    bool wants_resizes; /* always with STACKS_ALL, and during a burst of samples */
    bool has_reclaimed; /* some totals may show reclaimed blocks */
    uint8_t generation; /* counts forks */
    uint16_t tick;
    uint64_t reclaimed_bytes[TICKS]; /* by the tick of the allocation */
};

GENC_SHARED struct allocations allocations;

/* Makes the tables ready, and empty. Collector's lock held. */
void allocations_reset(void);
void allocations_after_fork(void);

/* False when memory runs out. */
bool allocations_grow(struct allocations_table *table, size_t bytes);

GENC_INLINE void *allocations_item(struct allocations_table *table, size_t index, size_t item_bytes,
                                   bool may_grow)
{
    size_t end = (index + 1) * item_bytes;
    if (GENC_UNLIKELY(end > GENC_LOAD(table->mapped_bytes)) &&
        !(may_grow && allocations_grow(table, end)))
        return NULL;
    return table->start + index * item_bytes;
}

GENC_INLINE void allocation_write(const slot_word *word, uint32_t node, size_t bytes)
{
    struct allocation_record *record =
        allocations_item(&allocations.records, words_number(word), sizeof *record, true);
    if (GENC_LIKELY(record))
        *record = (struct allocation_record){node, allocations.generation,
                                             GENC_LOAD(allocations.tick), bytes};
}

/* The record of the slot's last malloc block; one that is unknown fills its slot. Takes no lock. */
GENC_INLINE struct allocation allocation_last(struct block block)
{
    const struct allocation_record *place =
        allocations_item(&allocations.records, words_number(block.word), sizeof *place, false);
    struct allocation_record record = place ? *place : (struct allocation_record){0};
    size_t spare_bytes = (block.slot_bytes - record.low_bytes) % ((size_t)1 << LOW_SIZE_BITS);
    if (GENC_UNLIKELY(record.node == STACK_EMPTY))
        return (struct allocation){.is_own = true, .bytes = block.slot_bytes};
    /* A sample may have been resized unseen. */
    if (GENC_UNLIKELY(!allocations.is_exact) &&
        spare_bytes > GENC_MIN(block.slot_bytes, UNIT_BYTES))
        spare_bytes = 0;
    return (struct allocation){record.node, record.tick,
                               record.generation == allocations.generation, false,
                               block.slot_bytes - GENC_MIN(spare_bytes, block.slot_bytes)};
}

/* What is known of any block. With samples, those that have a record are watched, and so are
 * those from before a fork. */
GENC_INLINE struct allocation allocation_of(struct block block)
{
    slot_word word = GENC_LOAD(*block.word);
    struct allocation found = {.is_own = word_site(word) >= SITE_MALLOC, .bytes = block.slot_bytes};
    if (GENC_LIKELY(found.is_own && allocations.stacks == STACKS_ALL))
        return allocation_last(block);
    if (!found.is_own && manual_malloc_is_on() && word_site(word) > SITE_FREED) {
        struct allocation last = allocation_last(block);
        found.is_collected = allocations.stacks != STACKS_ALL || last.is_own;
        found.node = allocations.stacks == STACKS_ALL ? last.node : STACK_EMPTY;
    }
    if (found.is_own && allocations.stacks == STACKS_SAMPLED && word_state(word) & STATE_WATCHED) {
        found = allocation_last(block);
        found.is_own &= found.node != STACK_EMPTY || !allocations.generation;
    }
    return found;
}

/* How much of the block the program may use. */
static inline size_t allocation_extent(struct block block, struct allocation allocation)
{
    return allocations.is_exact ? allocation.bytes : block.slot_bytes;
}

/* NULL if the node has no totals yet. Takes no lock. */
static inline struct node_totals *allocations_totals(uint32_t node)
{
    return allocations_item(&allocations.totals, node, sizeof(struct node_totals), false);
}

/* Makes allocations_totals succeed for the node, if memory allows. */
static inline bool allocations_open(uint32_t node)
{
    return allocations_item(&allocations.totals, node, sizeof(struct node_totals), true);
}

/* The collector is taking back this malloc block. Collector's lock held. */
void allocations_reclaim(struct block block);

static inline void amount_add(struct snapshot_amount *total, struct snapshot_amount added)
{
    total->bytes += added.bytes;
    total->blocks += added.blocks;
}
