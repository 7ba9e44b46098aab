#include "gc/collect/names/keyed.h"

#include "base/window.h"
#include "gc/heap/span.h"
#include "scan/os/mappings.h"

enum {
    /* Small integers are often multiples of a slot's size by nature, and wide ones seldom. */
    BLOCKS_PER_NAME = 32,
    BLOCKS_PER_WIDE_NAME = 256,
    BLOCKS_PER_LARGE_NAME = 8,
    FEWEST_NAMES = 3,
    FEWEST_NAMES_OF_SMALL = 8,
    MANY_NAMES = 64, /* fewer must be mostly distinct */
    TRIAL_NAMES = 4, /* that must all fit a key before the rest are tried */
    UNSEEN_COPIES = 16,
    SHIFT_LEFT_MAX = 3,
    SHIFT_RIGHT_MAX = 4,
    GRANULE_SHIFT = 4,
    RANDOM_KEY_CHANGES = 8, /* between neighbouring bits */
    DOUBLE_EXPONENT_LOW = 1023 - 32,
    DOUBLE_EXPONENT_HIGH = 1023 + 64,
    CONCLUSIVE_BITS = 12,
    OWNER_UNNAMED_SHARE = 10,
    RIVAL_UNNAMED_SHARE = 3, /* some of its names may lie in blocks that are not yet searched */
};

enum operation { OPERATION_XOR, OPERATION_PLUS, OPERATION_MINUS, OPERATIONS };

_Static_assert(UNIT_BYTES / GRANULE_BYTES == KEYED_CELLS, "a cell for each granule of a unit");
_Static_assert(CLASS_COUNT <= 128, "a bit for each class");

static void set_cell(uint64_t *cells, uint64_t cell)
{
    cells[cell / 64 % (KEYED_CELLS / 64)] |= (uint64_t)1 << cell % 64;
}

static bool has_cell(const uint64_t *cells, uint64_t cell)
{
    return cells[cell / 64 % (KEYED_CELLS / 64)] >> cell % 64 & 1;
}

void keyed_site_add(struct keyed_site *site, size_t span, size_t count, bool are_hidden)
{
    const struct unit *unit = span_unit(span);
    site->least_bytes =
        site->count ? GENC_MIN(site->least_bytes, (size_t)unit->slot_bytes) : unit->slot_bytes;
    site->count += count;
    site->hidden_count += are_hidden ? count : 0;
    /* An offset that is no multiple of a unit carries some of a unit's names into the next. */
    size_t unit_count = span_slot_count(span) == 1 ? 1 : span_unit_count(span) + 1;
    for (size_t i = 0; i < unit_count; i++)
        set_cell(site->units, (unit->start >> UNIT_SHIFT) + i);
    if (site->classes[unit->class_index / 64] >> unit->class_index % 64 & 1)
        return;
    site->classes[unit->class_index / 64] |= (uint64_t)1 << unit->class_index % 64;
    for (size_t slot = 0; slot < span_slot_count(span); slot++) {
        uint64_t cell = unit_block(unit, slot).start >> GRANULE_SHIFT;
        site->place_count += !has_cell(site->granules, cell);
        set_cell(site->granules, cell);
    }
}

static bool is_all_large(const struct keyed_site *site)
{
    return site->place_count == 1;
}

static bool is_wide(const struct cluster *cluster)
{
    uint64_t top = cluster->key >> WINDOW_SHIFT;
    return top && top != UINT64_MAX >> WINDOW_SHIFT && !cluster_is_of_halves(cluster);
}

/* Its upper half is no small integer, pointer or double, so hardly anything but a key explains it.
 */
static bool has_random_key(const struct cluster *cluster)
{
    uint32_t top = (uint32_t)(cluster->key >> 32);
    unsigned exponent = top << 1 >> 21;
    return top >> 16 && ~top >> 16 && __builtin_popcount(top ^ top >> 1) >= RANDOM_KEY_CHANGES &&
           (exponent < DOUBLE_EXPONENT_LOW || exponent > DOUBLE_EXPONENT_HIGH);
}

/* The fewer places its blocks can start at, the more each name says. */
static size_t fewest_names(const struct cluster *cluster, const struct keyed_site *site)
{
    return is_all_large(site)                      ? FEWEST_NAMES + !is_wide(cluster)
           : site->place_count <= KEYED_CELLS / 16 ? FEWEST_NAMES_OF_SMALL
                                                   : MANY_NAMES;
}

struct values {
    size_t count;
    size_t stray_count; /* expected among them */
    uint64_t items[SAMPLES_VALUES];
};

static struct values values_of(const struct cluster *cluster)
{
    struct values values = {0};
    for (size_t i = 0; i < SAMPLES_VALUES; i++)
        if (cluster->values[i])
            values.items[values.count++] = cluster->values[i];
    values.stray_count = values.count * cluster_stray_count(cluster) / (cluster_count(cluster) + 1);
    return values;
}

/* How many need not fit: a quarter may be stale. */
static size_t most_misses(const struct values *values)
{
    return values->count / 4 + values->stray_count;
}

/* Pointers to other memory are aligned and alike too. */
static bool is_mapped(const struct cluster *cluster)
{
    struct values values = values_of(cluster);
    size_t count = 0;
    for (size_t i = 0; i < values.count; i++) {
        uintptr_t address = values.items[i] << 17 >> 17;
        count += range_holds(window_own(), values.items[i]) ||
                 (address >> 32 && !heap_holds(address) && mappings_find(address));
    }
    return count > values.count / 2;
}

static uint64_t varying_bits(const struct values *values)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < values->count; i++)
        varying |= values->items[i] ^ values->items[0];
    return varying;
}

/* Numbered strings differ in a few of their characters. Anything may follow one that has no end. */
static bool is_text(const struct cluster *cluster)
{
    struct values values = values_of(cluster);
    uint64_t varying = varying_bits(&values);
    size_t size = cluster_is_of_halves(cluster) ? 4 : 8;
    bool is_printable = true;
    bool varies_in_digits = values.count >= FEWEST_NAMES_OF_SMALL / 2;
    for (size_t i = 0; i < values.count * size; i++) {
        uint8_t byte = (uint8_t)(values.items[i / size] >> i % size * 8);
        is_printable &= byte <= '~' && (byte >= ' ' || !byte || byte == '\n' || byte == '\t');
        varies_in_digits &= (byte >= '0' && byte <= '9') || !(uint8_t)(varying >> i % size * 8);
    }
    return is_printable || varies_in_digits;
}

/* Blocks do not crowd into units that lie a multiple of 16 MiB apart, but bytes among zeros do. */
static bool is_sparse(const struct cluster *cluster)
{
    struct values values = values_of(cluster);
    struct values crowded = {0};
    for (size_t i = 0; i < values.count; i++)
        if (!(uint8_t)(values.items[i] >> UNIT_SHIFT))
            crowded.items[crowded.count++] = values.items[i];
    return 4 * crowded.count >= values.count && varying_bits(&crowded) >> UNIT_SHIFT &&
           (uint16_t)varying_bits(&values);
}

/* 0 if the cluster is not one of names. */
static size_t name_count(const struct cluster *cluster)
{
    /* One sampled block's array stands for no other block's. */
    size_t source_count = cluster->key & SAMPLES_LOST ? cluster->holder_count : cluster->seen_count;
    size_t count =
        cluster->total && source_count >= FEWEST_NAMES ? cluster_distinct_count(cluster) : 0;
    return count >= FEWEST_NAMES &&
                   (count >= MANY_NAMES ||
                    4 * count >= cluster_count(cluster) + cluster->repeat_count) &&
                   cluster_is_aligned(cluster) && !is_text(cluster) && !is_sparse(cluster) &&
                   !is_mapped(cluster)
               ? count
               : 0;
}

static size_t blocks_per_name(const struct cluster *cluster, bool are_large)
{
    return are_large          ? BLOCKS_PER_LARGE_NAME * (1 + is_wide(cluster))
           : is_wide(cluster) ? BLOCKS_PER_WIDE_NAME
                              : BLOCKS_PER_NAME;
}

size_t keyed_most_blocks(const struct name_samples *samples)
{
    size_t most = 0;
    for (size_t i = 0; i < SAMPLES_CLUSTERS; i++) {
        const struct cluster *cluster = &samples->clusters[i];
        if (has_random_key(cluster) && name_count(cluster))
            return SIZE_MAX;
        if (cluster->total * blocks_per_name(cluster, false) > most)
            most = GENC_MAX(most, name_count(cluster) * blocks_per_name(cluster, false));
    }
    return most;
}

/* Which cell `value` names, if `pivot` names `cell`. */
static uint64_t cell_of(enum operation operation, uint64_t value, uint64_t pivot, uint64_t cell)
{
    return operation == OPERATION_XOR    ? value ^ pivot ^ cell
           : operation == OPERATION_PLUS ? value - pivot + cell
                                         : pivot - value + cell;
}

static bool most_fit(const struct values *values, const uint64_t *cells, enum operation operation,
                     size_t pivot, uint64_t cell)
{
    size_t miss_count = 0;
    for (size_t i = 1; i < values->count && miss_count <= most_misses(values); i++) {
        uint64_t value = values->items[(pivot + i) % values->count];
        if (has_cell(cells, cell_of(operation, value, values->items[pivot], cell)))
            continue;
        if (i < TRIAL_NAMES)
            return false;
        miss_count++;
    }
    return miss_count <= most_misses(values);
}

/* Whether some constant takes most of the values, shifted right, into the cells. */
static bool some_key_fits(struct values values, int shift, const uint64_t *cells,
                          enum operation operation)
{
    for (size_t i = 0; i < values.count; i++)
        values.items[i] >>= shift;
    size_t pivot_count = GENC_MIN(values.count, (size_t)4 * TRIAL_NAMES << !!values.stray_count);
    for (size_t pivot = 0; pivot < pivot_count; pivot += values.stray_count ? 1 : TRIAL_NAMES)
        for (size_t index = 0; index < KEYED_CELLS / 64; index++)
            for (uint64_t rest = cells[index]; rest; rest &= rest - 1)
                if (most_fit(&values, cells, operation, pivot,
                             index * 64 + (unsigned)__builtin_ctzl(rest)))
                    return true;
    return false;
}

static uint64_t shifted(uint64_t value, int shift)
{
    return value << SHIFT_LEFT_MAX >> (SHIFT_LEFT_MAX - shift);
}

/* Whether most of the values are as close to one of them as two blocks can be. The heap
 * lies in at most two aligned ranges of `bytes`, so an XOR's higher bits have two forms. */
static bool fit_in_heap(const struct values *values, int shift, enum operation operation)
{
    struct range range = heap_range();
    uint64_t bytes = shifted((UINT64_MAX >> __builtin_clzl(range_bytes(range) | 1)) + 1, shift);
    uint32_t across = (uint32_t)shifted(range.start ^ (range.end - 1), shift);
    for (size_t pivot = 0; pivot < values->count; pivot += TRIAL_NAMES) {
        size_t miss_count = 0;
        for (size_t i = 0; i < values->count; i++) {
            uint32_t one = (uint32_t)values->items[pivot];
            uint32_t other = (uint32_t)values->items[i];
            miss_count +=
                (operation == OPERATION_XOR ? GENC_MIN(one ^ other, one ^ other ^ across)
                                            : GENC_MIN(one - other, other - one)) >= bytes;
        }
        if (miss_count <= most_misses(values))
            return true;
    }
    return false;
}

/* The address may have been shifted a little, too, unless any aligned integers would then fit. */
static bool fits(const struct cluster *cluster, size_t distinct_count,
                 const struct keyed_site *site, int least_shift)
{
    struct values values = values_of(cluster);
    uint64_t varying = varying_bits(&values);
    int most_shift = GENC_MIN(__builtin_ctzl(varying) - GRANULE_SHIFT, (int)SHIFT_LEFT_MAX);
    /* So many blocks cannot lie closer together than their slots allow. A sample does not show
     * whether each name is kept several times. */
    distinct_count =
        GENC_MAX(GENC_MIN(distinct_count, cluster->seen_count), distinct_count / UNSEEN_COPIES);
    if (distinct_count / 2 > range_bytes(heap_range()) / UNIT_BYTES * site->place_count)
        return false;
    uint64_t least_bytes = distinct_count * site->least_bytes / 4;
    while (most_shift >= -SHIFT_RIGHT_MAX &&
           varying << SHIFT_RIGHT_MAX >> (SHIFT_RIGHT_MAX + most_shift) < least_bytes)
        most_shift--;
    for (int shift = least_shift; shift <= most_shift; shift++)
        for (enum operation operation = 0; operation < OPERATIONS; operation++)
            if ((shift >= 0 || site->place_count << -shift <= KEYED_CELLS / 4) &&
                fit_in_heap(&values, shift, operation) &&
                some_key_fits(values, GRANULE_SHIFT + shift, site->granules, operation) &&
                some_key_fits(values, UNIT_SHIFT + shift, site->units, operation))
                return true;
    return false;
}

/* How far its count may be from the truth, since views overlap, and halves are only sampled. */
static size_t slack_of(const struct cluster *cluster)
{
    return cluster_count(cluster) / (cluster_is_of_halves(cluster) ? 4 : 64) +
           cluster_stray_count(cluster) * 3 / 2;
}

/* It has about one name for each block, and a fair part of all the names. Or they are its links, of
 * which those in waiting blocks are not counted. */
static bool is_covered(const struct keyed_site *site, const struct cluster *cluster,
                       size_t unnamed_share)
{
    uint32_t kind = (uint32_t)cluster->key;
    if ((site->was_named || site->is_linked) && kind < CLASS_COUNT &&
        site->classes[kind / 64] >> kind % 64 & 1)
        return true;
    return site->count - site->count / unnamed_share <=
               cluster_count(cluster) + slack_of(cluster) &&
           4 * site->count >= cluster_count(cluster);
}

/* Two sites that allocate in turn fit the same names, under constants a slot apart. If the names
 * are as many as the blocks of one site, then only what is left over speaks for the other. */
static void share_out(const struct cluster *cluster, size_t distinct_count,
                      struct keyed_site **fitting, size_t count, bool is_exact)
{
    const struct keyed_site *owner = NULL;
    size_t rival_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct keyed_site *site = fitting[i];
        rival_count += 8 * site->count >= distinct_count;
        if (is_exact && is_covered(site, cluster, OWNER_UNNAMED_SHARE) &&
            (!owner || site->was_named > owner->was_named ||
             (site->was_named == owner->was_named && site->count > owner->count)))
            owner = site;
    }
    for (size_t i = 0; i < count; i++) {
        struct keyed_site *site = fitting[i];
        bool is_other = owner && site != owner && !site->was_sole &&
                        !(is_covered(site, cluster, RIVAL_UNNAMED_SHARE) &&
                          site->was_named >= owner->was_named);
        size_t left_count =
            is_other ? size_minus(cluster_count(cluster), owner->count + slack_of(cluster)) : 0;
        site->is_named |=
            !is_other || left_count * GENC_MIN(blocks_per_name(cluster, is_all_large(site)),
                                               (size_t)BLOCKS_PER_NAME) >=
                             site->hidden_count;
        site->is_sole |= !owner && (is_exact || rival_count <= 1);
        site->is_contested |= rival_count > 1;
        site->is_settled = is_exact;
    }
}

/* Names that agree in their low bits fit any site's granules alike. */
static size_t count_places(const struct cluster *cluster)
{
    struct values values = values_of(cluster);
    uint64_t cells[KEYED_CELLS / 64] = {0};
    size_t count = 0;
    for (size_t i = 0; i < values.count; i++) {
        count += !has_cell(cells, values.items[i] >> GRANULE_SHIFT);
        set_cell(cells, values.items[i] >> GRANULE_SHIFT);
    }
    return count;
}

/* However few they are beside the site's blocks. */
static bool is_conclusive(const struct cluster *cluster, size_t distinct_count,
                          const struct keyed_site *site)
{
    size_t bits_per_name =
        (size_t)__builtin_clzl(site->place_count) - (size_t)__builtin_clzl(KEYED_CELLS);
    size_t telling_count = is_all_large(site) ? distinct_count : count_places(cluster);
    return has_random_key(cluster) &&
           ((distinct_count >= MANY_NAMES / 2 && telling_count > 1) ||
            (telling_count - 1) * bits_per_name >= CONCLUSIVE_BITS) &&
           fits(cluster, distinct_count, site, 0);
}

static bool speaks_for(const struct cluster *cluster, size_t distinct_count,
                       const struct keyed_site *site)
{
    if (!site->hidden_count || (!site->is_at_risk && 8 * site->count < distinct_count))
        return false;
    return (distinct_count >= fewest_names(cluster, site) &&
            distinct_count * blocks_per_name(cluster, is_all_large(site)) >= site->hidden_count &&
            fits(cluster, distinct_count, site, -SHIFT_RIGHT_MAX)) ||
           is_conclusive(cluster, distinct_count, site);
}

static void judge_cluster(const struct cluster *cluster, struct keyed_site *sites, size_t count,
                          bool is_exact)
{
    static struct ARRAY(struct keyed_site *) fitting;
    size_t distinct_count = name_count(cluster);
    ARRAY_CLEAR(&fitting);
    for (struct keyed_site *site = sites; distinct_count && site < sites + count; site++) {
        if (!(cluster->key & SAMPLES_LOST)) {
            site->is_named |=
                speaks_for(cluster, distinct_count, site) && !ARRAY_PUSH(&fitting, site);
        } else if ((uint32_t)cluster->key == (SAMPLES_LOST | site->site)) {
            site->is_linked |= speaks_for(cluster, distinct_count, site);
            site->is_named |= site->is_linked;
        }
    }
    share_out(cluster, distinct_count, fitting.items, fitting.count, is_exact);
}

/* A site's own links come first, since they account for names that other sites would fit. */
void keyed_judge(const struct name_samples *samples, struct keyed_site *sites, size_t count,
                 bool is_exact)
{
    for (int is_own = 1; is_own >= 0; is_own--)
        for (size_t i = 0; i < SAMPLES_CLUSTERS; i++)
            if (((samples->clusters[i].key & SAMPLES_LOST) != 0) == is_own)
                judge_cluster(&samples->clusters[i], sites, count, is_exact);
}
