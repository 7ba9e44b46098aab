/* What is known about allocations: a record for each slot, and totals for each node of the call
 * tree. Both tables grow in place. Freeing a block leaves its record as it is. */
#pragma once

#include "base/options.h"
#include "gc/heap/heap.h"
#include "gc/heap/word_arrays.h"
#include "gc/observe/record/calltree.h"

enum {
    ALLOCATION_GENERATION_BITS = 5,
    ALLOCATION_SIZE_BITS = 64 - STACK_BITS - ALLOCATION_GENERATION_BITS
};
#define ALLOCATION_MAX_BYTES (((uint64_t)1 << ALLOCATION_SIZE_BITS) - 1)

struct allocation {
    uint64_t node : STACK_BITS;                       /* STACK_EMPTY if nothing is known */
    uint64_t generation : ALLOCATION_GENERATION_BITS; /* of the process that allocated the block */
    uint64_t bytes : ALLOCATION_SIZE_BITS;
};

/* `allocated` is added to atomically, and the rest under the collector's lock. */
struct node_totals {
    struct snapshot_amount allocated, reclaimed;
    uint64_t reclaimed_slot_bytes;
};

struct allocations_table {
    char *start;
    size_t mapped_bytes;
};

struct allocations {
    struct allocations_table records, totals;
    unsigned stacks;     /* GENC_STACKS, as settled before the first allocation */
    bool wants_resizes;  /* always with STACKS_ALL, and during a burst of samples */
    unsigned generation; /* counts forks */
    bool has_reclaimed;  /* some totals may show reclaimed blocks */
};

GENC_SHARED struct allocations allocations;

void allocations_init(void);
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
    struct allocation *record =
        allocations_item(&allocations.records, words_number(word), sizeof *record, true);
    if (GENC_LIKELY(record))
        *record = (struct allocation){node, allocations.generation,
                                      GENC_MIN(bytes, ALLOCATION_MAX_BYTES)};
}

/* The record of the slot's last malloc block; one that is unknown fills its slot. Takes no lock. */
static inline struct allocation allocation_of(struct block block)
{
    const struct allocation *record =
        allocations_item(&allocations.records, words_number(block.word), sizeof *record, false);
    if (record && record->node != STACK_EMPTY && record->bytes < block.slot_bytes)
        return *record;
    return (struct allocation){STACK_EMPTY, allocations.generation,
                               GENC_MIN(block.slot_bytes, ALLOCATION_MAX_BYTES)};
}

/* Likewise, for a block that may be from the API. */
static inline struct allocation allocation_of_any(struct block block)
{
    struct allocation unknown = {.bytes = GENC_MIN(block.slot_bytes, ALLOCATION_MAX_BYTES)};
    return word_site(*block.word) >= SITE_MALLOC ? allocation_of(block) : unknown;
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
