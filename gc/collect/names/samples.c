#include "gc/collect/names/samples.h"

#include "base/cpu.h"
#include "base/window.h"

#include <sys/auxv.h>

enum { WAYS = 4, PROMISING_COUNT = 6 };

/* Names of blocks that lie this close together are too few to tell from lengths and flags. */
#define SAMPLED_MIN UNIT_BYTES

/* So near, few constants make a name look like a pointer to a module. */
#define MODULE_REACH_BYTES (16 * GIB)

static uintptr_t in_program, in_library, in_stack;
static uint64_t mangled_bits;

void samples_prepare(void)
{
    mangled_bits = cpu_mangled_bits();
    in_program = getauxval(AT_PHDR);
    in_library = (uintptr_t)&in_library;
    in_stack = getauxval(AT_RANDOM);
}

void samples_clear(struct name_samples *samples)
{
    memset(samples->recent, 0, sizeof samples->recent);
    memset(samples->counted, 0, sizeof samples->counted);
    memset(samples->group_counts, 0, sizeof samples->group_counts);
    for (size_t i = 0; i < SAMPLES_CLUSTERS; i++)
        if (samples->clusters[i].total)
            samples->clusters[i].total = 0;
    memset(&samples->link_places, 0, sizeof samples->link_places);
    memset(samples->has_pointers, 0, sizeof samples->has_pointers);
    memset(samples->link_counts, 0, sizeof samples->link_counts);
    ARRAY_CLEAR(&samples->ends);
}

void samples_allow_repeats(struct name_samples *samples)
{
    for (size_t i = 0; i < SAMPLES_CLUSTERS; i++)
        if (samples->clusters[i].total)
            samples->clusters[i].may_repeat = true;
}

/* The first are those that pointers reached. */
void samples_make_room_for_links(struct name_samples *samples)
{
    for (size_t i = 0; i < SAMPLES_LINK_GROUPS; i++)
        samples->link_counts[i] = (uint8_t)GENC_MIN(samples->link_counts[i], SAMPLES_LINKS / 4);
}

bool samples_retake_lost(struct name_samples *samples)
{
    bool is_promising = false;
    for (size_t i = 0; i < SAMPLES_CLUSTERS; i++) {
        const struct cluster *cluster = &samples->clusters[i];
        is_promising |= cluster->total && cluster->key & SAMPLES_LOST &&
                        cluster->holder_count > 1 &&
                        cluster->seen_count >= PROMISING_COUNT >> !cluster_stray_count(cluster) &&
                        cluster_count(cluster) > 3 * cluster_stray_count(cluster);
    }
    for (size_t i = 0; is_promising && i < SAMPLES_CLUSTERS; i++)
        if (samples->clusters[i].key & SAMPLES_LOST)
            samples->clusters[i].total = 0;
    if (is_promising)
        memset(samples->counted, 0, sizeof samples->counted);
    return is_promising;
}

/* Only its members make a cluster worth keeping. */
static size_t worth(const struct cluster *cluster)
{
    return cluster->total && cluster_is_aligned(cluster) ? cluster_count(cluster) : 0;
}

/* In a crowded table, the least cluster loses a member for each word that finds no place. So no
 * number of chance pairs can displace a large cluster, or keep a growing one out. */
static struct cluster *find_or_make(struct name_samples *samples, uint64_t key, size_t weight)
{
    struct cluster *ways =
        &samples->clusters[(key * HASH_MAP_MULTIPLIER >> 32) % (SAMPLES_CLUSTERS / WAYS) * WAYS];
    for (struct cluster *way = ways; way < ways + WAYS; way++)
        if (way->total && way->key == key)
            return way;
    struct cluster *least = ways;
    for (struct cluster *way = ways; way < ways + WAYS && least->total; way++)
        least = !way->total || worth(way) < worth(least) ? way : least;
    if (worth(least) > weight) {
        least->counts[least->low_bits] -= weight;
        least->total -= weight;
        return NULL;
    }
    *least = (struct cluster){.key = key};
    return least;
}

/* A word's hash picks its place, and each place keeps the word whose hash is least. */
static void sample(struct cluster *cluster, uint64_t word)
{
    uint64_t hash = samples_hash(word);
    uint64_t *value = &cluster->values[(hash >> 32) * SAMPLES_VALUES >> 32];
    if (!*value || hash < samples_hash(*value))
        *value = word;
}

/* Returns whether such words are now the members. */
static bool count(struct cluster *cluster, unsigned low_bits, size_t weight)
{
    cluster->total += weight;
    cluster->counts[low_bits] += weight;
    if (cluster->counts[low_bits] > 2 * cluster_count(cluster)) {
        cluster->low_bits = low_bits;
        cluster->seen_count = 0;
        cluster->holder_count = 0;
        cluster->repeat_count = 0;
        memset(cluster->values, 0, sizeof cluster->values);
    }
    return low_bits == cluster->low_bits;
}

static void join(struct name_samples *samples, struct cluster *cluster, uint64_t word,
                 size_t weight)
{
    /* A field with few values must not outnumber the names. */
    uint64_t hash = samples_hash(word ^ cluster->key << 32);
    uint32_t *counted = &samples->counted[hash >> (64 - SAMPLES_RECENT_BITS)];
    if (*counted == (uint32_t)(hash >> 16)) {
        cluster->repeat_count += word % GRANULE_BYTES == cluster->low_bits ? weight : 0;
        return;
    }
    *counted = (uint32_t)(hash >> 16);
    if (count(cluster, word % GRANULE_BYTES, weight)) {
        cluster->seen_count++;
        cluster->holder_count += cluster->last_holder != samples->holder;
        cluster->last_holder = samples->holder;
        sample(cluster, word);
    }
}

/* Returns whether the word is like a recent one. */
static bool add(struct name_samples *samples, uint32_t kind, uint64_t word, size_t weight)
{
    uint64_t key = word >> 32 << 32 | kind;
    uint64_t *recent = samples->recent[key * HASH_MAP_MULTIPLIER >> (65 - SAMPLES_RECENT_BITS)];
    size_t way = (recent[0] ^ word) >> 32 != 0;
    uint64_t earlier = recent[way];
    recent[way] = recent[0];
    recent[0] = word;
    if ((earlier ^ word) >> 32)
        return false;
    struct cluster *cluster = earlier != word ? find_or_make(samples, key, weight) : NULL;
    if (cluster && !cluster->total && earlier)
        join(samples, cluster, earlier, weight);
    if (cluster)
        join(samples, cluster, word, weight);
    return true;
}

bool samples_is_other_pointer(uint64_t word)
{
    uintptr_t reached = (word << 17 >> 17) + MODULE_REACH_BYTES;
    bool is_plain_or_boxed = word >> 47 == 0 || (word >> 47) - 0x1fff0 < 15;
    return (is_plain_or_boxed && reached >> WINDOW_SHIFT &&
            GENC_MIN(GENC_MIN(reached - in_program, reached - in_library), reached - in_stack) <
                2 * MODULE_REACH_BYTES) ||
           (word >> 47 && (word & CPU_MANGLED_MASK) == mangled_bits);
}

/* A 32-bit count that is held as a double. Its halves end in zeros, as names do. */
static bool is_whole_number(uint64_t word)
{
    uint64_t exponent = (word << 1 >> 53) - 1023;
    return exponent < 32 && !(word << (12 + exponent));
}

void samples_add(struct name_samples *samples, uint32_t kind, uint64_t word, size_t weight,
                 size_t half_weight)
{
    if (word + SAMPLED_MIN < 2 * SAMPLED_MIN || samples_is_other_pointer(word) ||
        is_whole_number(word))
        return;
    /* Lost blocks give too small a sample to be split by whatever lies beside a 32-bit name. */
    bool is_whole = add(samples, kind, word, weight) &&
                    (!(kind & SAMPLES_LOST) || word == (uint64_t)(int32_t)word || !(word >> 32));
    if (is_whole || !half_weight)
        return;
    for (size_t shift = 0; shift < 64; shift += 32) {
        uint32_t half = (uint32_t)(word >> shift);
        if (half + (uint32_t)SAMPLED_MIN >= 2 * SAMPLED_MIN)
            add(samples, kind, SAMPLES_HALF | half, half_weight);
    }
}

static void add_link(struct name_samples *samples, unsigned group, struct link link)
{
    uint8_t *count = &samples->link_counts[group];
    if (*count < link.room)
        samples->links[group][(*count)++] = link;
}

void samples_note_link(struct name_samples *samples, struct block holder, uintptr_t at,
                       bool is_reached)
{
    unsigned class_index = unit_of(at)->class_index;
    unsigned site = word_site(GENC_LOAD(*holder.word));
    uint64_t place = (uint64_t)1 << (at - holder.start) / 8 % 64;
    samples->link_places.by_class[class_index] |= place;
    samples->link_places.by_site[site % SAMPLES_SITES] |= place;
    /* The nodes of lists that earlier searches found are old, and must leave room for a new one. */
    unsigned rank = (unsigned)is_reached + state_is_young(word_load_state(holder.word));
    struct link link = {holder.start, at - holder.start, SAMPLES_LINKS / 4 * (2 + rank)};
    add_link(samples, class_index, link);
    add_link(samples, CLASS_COUNT + site % (SAMPLES_LINK_GROUPS - CLASS_COUNT), link);
}

static void merge_cluster(struct cluster *to, const struct cluster *from)
{
    bool is_alike = count(to, from->low_bits, cluster_count(from));
    for (unsigned low_bits = 0; low_bits < GRANULE_BYTES; low_bits++)
        if (low_bits != from->low_bits)
            is_alike &= !count(to, low_bits, from->counts[low_bits]);
    for (size_t i = 0; is_alike && i < SAMPLES_VALUES; i++)
        if (from->values[i])
            sample(to, from->values[i]);
    to->seen_count += is_alike ? from->seen_count : 0;
    to->repeat_count += is_alike ? from->repeat_count : 0;
}

void samples_merge(struct name_samples *to, struct name_samples *from)
{
    for (const struct cluster *old = from->clusters; old < from->clusters + SAMPLES_CLUSTERS;
         old++) {
        struct cluster *cluster = old->total ? find_or_make(to, old->key, worth(old)) : NULL;
        if (cluster)
            merge_cluster(cluster, old);
    }
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        to->has_pointers[class_index] |= from->has_pointers[class_index];
        to->link_places.by_class[class_index] |= from->link_places.by_class[class_index];
    }
    for (size_t site = 0; site < SAMPLES_SITES; site++)
        to->link_places.by_site[site] |= from->link_places.by_site[site];
    for (unsigned group = 0; group < SAMPLES_LINK_GROUPS; group++)
        for (size_t i = 0; i < from->link_counts[group]; i++)
            add_link(to, group, from->links[group][i]);
    to->ends.has_failed |= from->ends.has_failed;
    ARRAY_APPEND(&to->ends, from->ends.items, from->ends.count);
    samples_clear(from);
}

size_t cluster_distinct_count(const struct cluster *cluster)
{
    size_t filled_count = 0;
    double sum = 0; /* of each place's least hash, as a share of the place's range */
    for (size_t i = 0; i < SAMPLES_VALUES; i++) {
        filled_count += cluster->values[i] != 0;
        sum += cluster->values[i]
                   ? (double)(samples_hash(cluster->values[i]) * SAMPLES_VALUES) / 0x1p64
                   : 1;
    }
    double seen_count = (double)cluster->seen_count;
    double estimate = GENC_MIN(SAMPLES_VALUES * (double)filled_count / sum, seen_count);
    /* If the words that were sampled mostly differ, so do those that they stand for. */
    if (filled_count >= SAMPLES_VALUES / 4 && (cluster->may_repeat || 2 * estimate >= seen_count))
        return (size_t)(estimate * (double)cluster_count(cluster) / seen_count);
    return filled_count < SAMPLES_VALUES / 2 ? filled_count : (size_t)estimate;
}

size_t cluster_stray_count(const struct cluster *cluster)
{
    size_t count = cluster_count(cluster);
    return GENC_MIN((cluster->total - count) / (GRANULE_BYTES - 1), count);
}

/* Records may hold some ten other integers for each name. That takes a larger sample to show. */
bool cluster_is_aligned(const struct cluster *cluster)
{
    size_t count = cluster_count(cluster);
    /* One of lost blocks' many small samples may be lopsided by chance. */
    bool is_slight = cluster->key & SAMPLES_LOST && cluster->seen_count < SAMPLES_VALUES * 3 / 4;
    if (is_slight)
        return 3 * count > 2 * cluster->total;
    /* A quarter of a counter's multiples of four are alike, and a third of a modest sample may be.
     */
    bool is_modest =
        cluster->key & SAMPLES_LOST && cluster->seen_count < 4 * (size_t)SAMPLES_VALUES;
    if ((is_modest ? 2 : 3) * count > cluster->total)
        return true;
    size_t rival_count = 0;
    for (size_t i = 0; i < GRANULE_BYTES && cluster->seen_count >= SAMPLES_VALUES / 2; i++)
        rival_count += 2 * cluster->counts[i] > count;
    return rival_count == 1 && count > 2 * cluster_stray_count(cluster) + count / 8;
}
