/* What a search gathers about names that no single word proves.
 *
 * Addresses XORed with or offset from an unknown constant still share their upper half and their
 * low four bits, so they form a cluster among the words of one kind of holder. The links of an XOR
 * list are small multiples of 16, at one place in blocks of one class or call site. */
#pragma once

#include "base/array.h"
#include "base/hash_map.h"
#include "gc/collect/names/name.h"

enum {
    SAMPLES_RECENT_BITS = 10,
    SAMPLES_HOLDER_BITS = 12,
    SAMPLES_EARLY_GROUPS = 96,
    SAMPLES_CLUSTERS = 128,
    SAMPLES_VALUES = 32,
    SAMPLES_LINKS = 32,
    SAMPLES_SITES = 1024,
    /* A list's nodes share a class or a call site, so links are kept by class and again by site. */
    SAMPLES_LINK_GROUPS = CLASS_COUNT + 64,
};

/* Stands in for the upper half of a 32-bit integer. */
#define SAMPLES_HALF ((uint64_t)0xffff0000 << 32)

/* With a call site, the kind of that site's lost blocks, which may name each other. */
#define SAMPLES_LOST ((uint32_t)1 << 31)

/* Words with one upper half, in one kind of holder. */
struct cluster {
    uint64_t key;                 /* that half, above the kind */
    size_t total;                 /* of `counts` */
    size_t counts[GRANULE_BYTES]; /* of the words that they stand for, by their low four bits */
    /* Of the commonest of those, which are taken for its members. */
    unsigned low_bits;
    size_t seen_count, repeat_count;
    uintptr_t last_holder; /* among lost blocks */
    size_t holder_count;
    bool may_repeat;                 /* a word may have been seen any number of times */
    uint64_t values[SAMPLES_VALUES]; /* a fair sample of the distinct ones; 0 for none */
};

/* A word that may be an XOR list's link. */
struct link {
    uintptr_t node;
    size_t offset_bytes;
    unsigned room; /* it is sampled while its group has fewer links than this */
};

/* Two neighbours in what may be an XOR list. */
struct list_end {
    uintptr_t previous;
    struct link link;
};

/* A bit for each word of a slot, modulo 64. */
struct link_places {
    uint64_t by_class[CLASS_COUNT];
    uint64_t by_site[SAMPLES_SITES]; /* modulo the length */
};

struct name_samples {
    bool is_exact;     /* every word is to be counted */
    struct range root; /* the mapping that is being searched */
    uintptr_t holder;  /* the lost block that is being sampled */
    /* By hash: the last words, until they find their like. Two kinds that take turns may collide.
     */
    uint64_t recent[1 << (SAMPLES_RECENT_BITS - 1)][2];
    uint32_t counted[1 << SAMPLES_RECENT_BITS]; /* by hash: a constant is counted only once */
    uint8_t group_counts[1 << SAMPLES_HOLDER_BITS];
    struct cluster clusters[SAMPLES_CLUSTERS];
    struct link_places link_places;
    struct link_places wanted_places; /* where ends are to be looked for */
    bool has_pointers[CLASS_COUNT];   /* as the end of a list does */
    struct link links[SAMPLES_LINK_GROUPS][SAMPLES_LINKS];
    uint8_t link_counts[SAMPLES_LINK_GROUPS];
    struct ARRAY(struct list_end) ends;
};

static inline uint64_t samples_hash(uint64_t word)
{
    word *= HASH_MAP_MULTIPLIER;
    return (word ^ word >> 29) * HASH_MAP_MULTIPLIER;
}

void samples_prepare(void);
void samples_clear(struct name_samples *samples);

/* For a search that went over written pages again and again. */
void samples_allow_repeats(struct name_samples *samples);

/* For a search that the program has run on from: its XOR lists may have new ends. */
void samples_make_room_for_links(struct name_samples *samples);

/* Whether lost blocks gave a cluster that is worth a larger sample. If so, forgets what they gave.
 */
bool samples_retake_lost(struct name_samples *samples);

/* Moves all of `from` into `to`. */
void samples_merge(struct name_samples *to, struct name_samples *from);

/* Words of one kind: the blocks of a size class, one large block, or one mapping. */
static inline uint32_t samples_kind(const struct name_samples *samples, uintptr_t address)
{
    if (!heap_holds(address))
        return (uint32_t)(samples->root.start >> PAGE_SHIFT) & ~SAMPLES_LOST;
    const struct unit *unit = unit_of(address);
    return unit->class_index == CLASS_LARGE ? (uint32_t)(unit->start >> UNIT_SHIFT)
                                            : unit->class_index;
}

/* For the caller to count groups of words in, apart for each kind and call site. */
static inline uint8_t *samples_group_count(struct name_samples *samples, uintptr_t address)
{
    uint64_t site =
        heap_holds(address) ? word_site(*block_at(address).word) : address >> UNIT_SHIFT;
    return &samples->group_counts[(site << 32 | samples_kind(samples, address)) *
                                      HASH_MAP_MULTIPLIER >>
                                  (64 - SAMPLES_HOLDER_BITS)];
}

/* It points near the program, its libraries or its stack, perhaps from inside a NaN, or glibc
 * mangled it. */
bool samples_is_other_pointer(uint64_t word);

/* `word` stands for `weight` words, and each of its halves for `half_weight`, which may be 0. */
void samples_add(struct name_samples *samples, uint32_t kind, uint64_t word, size_t weight,
                 size_t half_weight);

/* `is_reached` is whether a pointer leads to the holder, as to the nodes that a program starts
 * from. */
void samples_note_link(struct name_samples *samples, struct block holder, uintptr_t at,
                       bool is_reached);

static inline bool cluster_is_of_halves(const struct cluster *cluster)
{
    return cluster->key >> 32 == SAMPLES_HALF >> 32;
}

/* How many members it has. Equal ones count, unless they lie near each other. */
static inline size_t cluster_count(const struct cluster *cluster)
{
    return cluster->counts[cluster->low_bits];
}

/* How many distinct members, to within a third. */
size_t cluster_distinct_count(const struct cluster *cluster);

/* How many of its members are other integers that share their low bits by chance. */
size_t cluster_stray_count(const struct cluster *cluster);

/* Whether its members stand out from its other words, as in no counter or random data. */
bool cluster_is_aligned(const struct cluster *cluster);
