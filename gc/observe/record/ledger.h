/* What is known about allocations: a record for each slot, and totals for each node of the call
 * tree. Both tables grow in place. Freeing a block leaves its record as it is. */
#pragma once

#include "base/options.h"
#include "gc/heap/heap.h"
#include "gc/heap/word_arrays.h"
#include "gc/observe/record/calltree.h"

enum { LEDGER_GENERATION_BITS = 5, LEDGER_SIZE_BITS = 64 - STACK_BITS - LEDGER_GENERATION_BITS };
#define LEDGER_MAX_BYTES (((uint64_t)1 << LEDGER_SIZE_BITS) - 1)

struct ledger_record {
    uint64_t node : STACK_BITS;                   /* STACK_EMPTY if nothing is known */
    uint64_t generation : LEDGER_GENERATION_BITS; /* of the process that allocated the block */
    uint64_t bytes : LEDGER_SIZE_BITS;
};

/* `allocated` is added to atomically, and the rest under the collector's lock. */
struct ledger_totals {
    struct snapshot_amount allocated, reclaimed;
    uint64_t reclaimed_slot_bytes;
};

struct ledger_table {
    char *start;
    size_t mapped_bytes;
};

struct ledger {
    struct ledger_table records, totals;
    unsigned stacks;     /* GENC_STACKS, as settled before the first allocation */
    bool wants_resizes;  /* always with STACKS_ALL, and during a burst of samples */
    unsigned generation; /* counts forks */
    bool has_reclaimed;  /* some totals may show reclaimed blocks */
};

GENC_SHARED struct ledger ledger;

void ledger_init(void);
void ledger_after_fork(void);

/* False when memory runs out. */
bool ledger_grow(struct ledger_table *table, size_t bytes);

GENC_INLINE void *ledger_item(struct ledger_table *table, size_t index, size_t item_bytes,
                              bool may_grow)
{
    size_t end = (index + 1) * item_bytes;
    if (GENC_UNLIKELY(end > GENC_LOAD(table->mapped_bytes)) &&
        !(may_grow && ledger_grow(table, end)))
        return NULL;
    return table->start + index * item_bytes;
}

GENC_INLINE void ledger_write(const slot_word *word, uint32_t node, size_t bytes)
{
    struct ledger_record *record =
        ledger_item(&ledger.records, words_number(word), sizeof *record, true);
    if (GENC_LIKELY(record))
        *record =
            (struct ledger_record){node, ledger.generation, GENC_MIN(bytes, LEDGER_MAX_BYTES)};
}

/* The record of the slot's last malloc block; one that is unknown fills its slot. Takes no lock. */
static inline struct ledger_record ledger_read(struct block block)
{
    const struct ledger_record *record =
        ledger_item(&ledger.records, words_number(block.word), sizeof *record, false);
    if (record && record->node != STACK_EMPTY && record->bytes < block.slot_bytes)
        return *record;
    return (struct ledger_record){STACK_EMPTY, ledger.generation,
                                  GENC_MIN(block.slot_bytes, LEDGER_MAX_BYTES)};
}

/* Likewise, for a block that may be from the API. */
static inline struct ledger_record ledger_read_any(struct block block)
{
    struct ledger_record unknown = {.bytes = GENC_MIN(block.slot_bytes, LEDGER_MAX_BYTES)};
    return word_site(*block.word) >= SITE_MALLOC ? ledger_read(block) : unknown;
}

/* NULL if the node has no totals yet. Takes no lock. */
static inline struct ledger_totals *ledger_totals(uint32_t node)
{
    return ledger_item(&ledger.totals, node, sizeof(struct ledger_totals), false);
}

/* Makes ledger_totals succeed for the node, if memory allows. */
static inline bool ledger_open(uint32_t node)
{
    return ledger_item(&ledger.totals, node, sizeof(struct ledger_totals), true);
}

/* The collector is taking back this malloc block. Collector's lock held. */
void ledger_reclaim(struct block block);

static inline void amount_add(struct snapshot_amount *total, struct snapshot_amount added)
{
    total->bytes += added.bytes;
    total->blocks += added.blocks;
}
