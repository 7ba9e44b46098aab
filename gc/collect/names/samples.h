/* What a search gathers about names that no single word proves.
 *
 * Addresses XORed with or offset from an unknown constant still share their upper half and their
 * low four bits, so they form a cluster among the words of one kind of holder. The links of an XOR
 * list are small multiples of 16, at one place in blocks of one class. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "gc/collect/names/name.h"

enum {
    SAMPLES_RECENT_BITS = 11,
    SAMPLES_CLUSTERS = 256,
    SAMPLES_VALUES = 32,
    SAMPLES_LINKS = 16,
};

/* The bits that the members of a cluster share. */
#define SAMPLES_SHARED_BITS 0xffffffff0000000fU

/* Stands in for the upper half of a 32-bit integer. */
#define SAMPLES_HALF ((uint64_t)0xffff0000 << 32)

struct cluster {
    uint64_t shared; /* SAMPLES_SHARED_BITS of each member, and the holder's kind in between */
    size_t count;    /* of words, equal ones included */
    uint64_t values[SAMPLES_VALUES]; /* a fair sample of the distinct ones; 0 for none */
};

/* A word that may be an XOR list's link. */
struct link {
    uintptr_t node;
    size_t offset_bytes;
};

/* Two neighbours in what may be an XOR list. */
struct list_end {
    uintptr_t previous;
    struct link link;
};

struct name_samples {
    uint64_t recent[1 << SAMPLES_RECENT_BITS]; /* by hash: the last word, until it finds its like */
    struct cluster clusters[SAMPLES_CLUSTERS];
    uint64_t link_places[CLASS_COUNT]; /* a bit for each word of a slot, modulo 64 */
    struct link links[CLASS_COUNT][SAMPLES_LINKS];
    uint8_t link_counts[CLASS_COUNT];
    struct ARRAY(struct list_end) ends;
};

void samples_clear(struct name_samples *samples);

/* Moves all of `from` into `to`. */
void samples_merge(struct name_samples *to, struct name_samples *from);

/* Words of one kind: the blocks of a size class, one large block, or 64 KiB of roots. */
uint64_t samples_kind(uintptr_t address);

static inline uint64_t cluster_kind(const struct cluster *cluster)
{
    return cluster->shared & ~SAMPLES_SHARED_BITS;
}

void samples_join(struct name_samples *samples, uint64_t shared, uint64_t word, uint64_t earlier,
                  size_t weight);

/* `word` stands for `weight` words. Returns whether it is like a recent one. */
GENC_INLINE bool samples_add(struct name_samples *samples, uint64_t kind, uint64_t word,
                             size_t weight)
{
    uint64_t shared = (word & SAMPLES_SHARED_BITS) | kind;
    uint64_t *recent = &samples->recent[shared * HASH_MAP_MULTIPLIER >> (64 - SAMPLES_RECENT_BITS)];
    uint64_t earlier = *recent;
    *recent = word;
    if ((earlier ^ word) & SAMPLES_SHARED_BITS)
        return false;
    if (earlier != word)
        samples_join(samples, shared, word, earlier, weight);
    return true;
}

void samples_note_link(struct name_samples *samples, struct block holder, uintptr_t at);

/* How many distinct words a cluster has, to within a third. */
size_t cluster_distinct_count(const struct cluster *cluster);

/* Whether its low four bits are far commoner than any others, as in no counter or random data. */
bool cluster_is_aligned(const struct name_samples *samples, const struct cluster *cluster);
