#include "gc/collect/names/samples.h"

enum { WAYS = 4, ALIGNED_FACTOR = 8, ROOT_KIND_SHIFT = 16 };

void samples_clear(struct name_samples *samples)
{
    memset(samples->recent, 0, sizeof samples->recent);
    for (size_t i = 0; i < SAMPLES_CLUSTERS; i++)
        if (samples->clusters[i].count)
            samples->clusters[i].count = 0;
    memset(samples->link_places, 0, sizeof samples->link_places);
    memset(samples->link_counts, 0, sizeof samples->link_counts);
    ARRAY_CLEAR(&samples->ends);
}

uint64_t samples_kind(uintptr_t address)
{
    uint64_t kind = address >> ROOT_KIND_SHIFT;
    if (heap_holds(address)) {
        const struct unit *unit = unit_of(address);
        kind =
            unit->class_index == CLASS_LARGE ? unit->start >> ROOT_KIND_SHIFT : unit->class_index;
    }
    return kind << 4 & ~SAMPLES_SHARED_BITS;
}

static size_t first_way(uint64_t shared)
{
    return (shared * HASH_MAP_MULTIPLIER >> 32) % (SAMPLES_CLUSTERS / WAYS) * WAYS;
}

/* When the table is crowded, the smallest cluster loses a word for each that finds no place. So no
 * number of chance pairs can displace a large cluster, or keep a growing one out. */
static struct cluster *find_or_make(struct name_samples *samples, uint64_t shared, size_t weight)
{
    struct cluster *ways = &samples->clusters[first_way(shared)];
    struct cluster *smallest = ways;
    for (struct cluster *way = ways; way < ways + WAYS; way++) {
        if (way->count && way->shared == shared)
            return way;
        smallest = way->count < smallest->count ? way : smallest;
    }
    if (smallest->count > weight) {
        smallest->count -= weight;
        return NULL;
    }
    *smallest = (struct cluster){.shared = shared};
    return smallest;
}

static uint64_t rank(uint64_t word)
{
    word *= HASH_MAP_MULTIPLIER;
    return (word ^ word >> 29) * HASH_MAP_MULTIPLIER;
}

/* A word's hash picks its place, and each place keeps the word whose hash is least. */
static void sample(struct cluster *cluster, uint64_t word)
{
    uint64_t hash = rank(word);
    uint64_t *value = &cluster->values[(hash >> 32) * SAMPLES_VALUES >> 32];
    if (!*value || hash < rank(*value))
        *value = word;
}

void samples_join(struct name_samples *samples, uint64_t shared, uint64_t word, uint64_t earlier,
                  size_t weight)
{
    struct cluster *cluster = find_or_make(samples, shared, weight);
    if (!cluster)
        return;
    if (!cluster->count && earlier) {
        sample(cluster, earlier);
        cluster->count = weight;
    }
    sample(cluster, word);
    cluster->count += weight;
}

static void add_link(struct name_samples *samples, unsigned class_index, struct link link)
{
    uint8_t *count = &samples->link_counts[class_index];
    if (*count < SAMPLES_LINKS)
        samples->links[class_index][(*count)++] = link;
}

void samples_note_link(struct name_samples *samples, struct block holder, uintptr_t at)
{
    unsigned class_index = unit_of(at)->class_index;
    samples->link_places[class_index] |= (uint64_t)1 << (at - holder.start) / 8 % 64;
    add_link(samples, class_index, (struct link){holder.start, at - holder.start});
}

void samples_merge(struct name_samples *to, struct name_samples *from)
{
    for (const struct cluster *old = from->clusters; old < from->clusters + SAMPLES_CLUSTERS;
         old++) {
        struct cluster *cluster = old->count ? find_or_make(to, old->shared, old->count) : NULL;
        for (size_t i = 0; cluster && i < SAMPLES_VALUES; i++)
            if (old->values[i])
                sample(cluster, old->values[i]);
        if (cluster)
            cluster->count += old->count;
    }
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        to->link_places[class_index] |= from->link_places[class_index];
        for (size_t i = 0; i < from->link_counts[class_index]; i++)
            add_link(to, class_index, from->links[class_index][i]);
    }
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
        sum +=
            cluster->values[i] ? (double)(rank(cluster->values[i]) * SAMPLES_VALUES) / 0x1p64 : 1;
    }
    if (filled_count < SAMPLES_VALUES / 2)
        return filled_count;
    double estimate = SAMPLES_VALUES * (double)filled_count / sum;
    return estimate < (double)cluster->count ? (size_t)estimate : cluster->count;
}

bool cluster_is_aligned(const struct name_samples *samples, const struct cluster *cluster)
{
    size_t other_count = 0;
    for (uint64_t low = 1; low < GRANULE_BYTES; low++) {
        const struct cluster *ways = &samples->clusters[first_way(cluster->shared ^ low)];
        for (const struct cluster *way = ways; way < ways + WAYS; way++)
            other_count += way->shared == (cluster->shared ^ low) ? way->count : 0;
    }
    return cluster->count * (GRANULE_BYTES - 1) > ALIGNED_FACTOR * other_count;
}
