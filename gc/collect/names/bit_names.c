#include "gc/collect/names/bit_names.h"

#define ADDRESS_MASK (((uint64_t)1 << FILTER_ADDRESS_BITS) - 1)

enum {
    DOUBLE_SHIFT = 8, /* of an address in a double's mantissa */
    DOUBLE_EXPONENT = 1023 + FILTER_ADDRESS_BITS - 1,
    WITNESS_REACH_BYTES = 256,
    FEW_WORDS = 8,
    RECORD_MAX_WORDS = 16,
    SPLIT_SURE_BIT = 24,
    SPLIT_MIN_BIT = FILTER_ADDRESS_BITS - 32,
};

/* One reading of a pair of bytes. */
struct reading {
    struct name_search *search;
    struct name name;
    uintptr_t lower; /* the pair's less significant byte */
    unsigned bit;    /* of the address, that this byte starts with */
    uint64_t flip;   /* all ones if inverted */
    bool is_swapped;
    bool has_named;
};

static uint64_t load(const struct reading *reading, uintptr_t address, size_t bytes)
{
    uint64_t value = view_load(reading->name.view, address, bytes);
    if (reading->is_swapped)
        value = __builtin_bswap64(value) >> (64 - 8 * bytes);
    return (value ^ reading->flip) & UINT64_MAX >> (64 - 8 * bytes);
}

/* How significant the pair's lower byte is in the aligned integer that holds it. */
static unsigned place_in(const struct reading *reading, size_t bytes)
{
    size_t index = reading->lower % bytes;
    return 8 * (unsigned)(reading->is_swapped ? bytes - 1 - index : index);
}

static bool starts_slot(uintptr_t address)
{
    return heap_holds(address) && block_at(address).start == address;
}

static void offer(struct reading *reading, uintptr_t address, enum name_encoding encoding,
                  unsigned other_bits)
{
    struct name *name = &reading->name;
    name->encoding = reading->is_swapped ? NAME_SWAPPED : reading->flip ? NAME_INVERTED : encoding;
    name->is_inverted = reading->flip;
    name->other_bits = other_bits;
    name->address = address;
    /* A whole row of offsets, which differ little, may read as narrow names. */
    bool is_telling = !name_is_narrow(name);
    /* A negated address is the inverse of the byte before it. */
    if (reading->flip && (address + 1) % GRANULE_BYTES == 0 && heap_holds(address)) {
        name->address = address + 1;
        reading->has_named |= name_offer(reading->search, name) && is_telling;
        name->address = address;
        if (address - block_at(address).start >= GRANULE_BYTES)
            return;
    }
    reading->has_named |= name_offer(reading->search, name) && is_telling;
}

/* Padding is zeros, or ones as in a NaN. */
static unsigned count_other_bits(uint64_t bits, uint64_t mask)
{
    uint64_t ones = bits & mask;
    uint64_t zeros = ~bits & mask;
    return !ones || !zeros                                  ? 0
           : !(ones & (ones - 1)) || !(zeros & (zeros - 1)) ? 1
                                                            : NAME_MANY_BITS;
}

static bool is_double(uint64_t word)
{
    return word << 1 >> 53 == DOUBLE_EXPONENT;
}

/* Returns the address that the aligned word holds. */
static uintptr_t read_word(struct reading *reading)
{
    uint64_t word = load(reading, align_down(reading->lower, 8), 8);
    int shift = (int)place_in(reading, 8) - (int)reading->bit;
    uint64_t rotated = word >> (shift & 63) | word << (-shift & 63);
    uintptr_t address = rotated & ADDRESS_MASK;
    uint64_t dropped = shift < 0 ? ((uint64_t)1 << -shift) - 1 : 0;
    reading->name.missing_bits =
        dropped && !count_other_bits(address, dropped) ? (unsigned)-shift : 0;
    if (heap_holds(address)) {
        bool is_number = shift == DOUBLE_SHIFT && is_double(word);
        offer(reading, address, is_number ? NAME_DOUBLE : NAME_SHIFTED,
              is_number ? 0 : count_other_bits(rotated, ~ADDRESS_MASK));
    }
    /* The low bits of an aligned block may have been dropped, and tags put in their place. */
    reading->name.missing_bits = (unsigned)__builtin_popcountl(dropped);
    if ((address & dropped) >= GRANULE_BYTES && starts_slot(address & ~dropped))
        offer(reading, address & ~dropped, NAME_SHIFTED,
              count_other_bits(rotated, ~ADDRESS_MASK | dropped));
    reading->name.missing_bits = 0;
    return address;
}

/* Its bytes are spoken for. */
static bool is_in_pointer(const struct reading *reading, uintptr_t at)
{
    return heap_holds(view_load(reading->name.view, align_down(at, 8), 8));
}

/* The name may lie across words, as in a packed record. */
static void read_bytes(struct reading *reading, uintptr_t in_word)
{
    size_t below_bytes = (reading->bit + 7) / 8;
    uintptr_t start =
        reading->is_swapped ? reading->lower + below_bytes - 7 : reading->lower - below_bytes;
    uintptr_t address = load(reading, start, 8) >> (8 * below_bytes - reading->bit) & ADDRESS_MASK;
    if (!heap_holds(address) || (address ^ in_word) < GRANULE_BYTES ||
        is_in_pointer(reading, reading->is_swapped ? start + 6 : start + 1))
        return;
    bool is_number = !reading->is_swapped && reading->bit % 8 == 0 &&
                     is_double(load(reading, start - DOUBLE_SHIFT / 8, 8));
    offer(reading, address, is_number ? NAME_DOUBLE : NAME_SHIFTED, is_number ? 0 : NAME_MANY_BITS);
}

/* The upper bits have an integer to themselves, and the rest are in one nearby. */
static void read_split(struct reading *reading)
{
    static const int8_t distances[] = {-4, 4, -8, 8, -12, 12, -16, 16};
    int low_bits = (int)reading->bit - (int)place_in(reading, 4);
    if (low_bits < SPLIT_MIN_BIT || low_bits > 32)
        return;
    uintptr_t place = align_down(reading->lower, 4);
    uintptr_t upper = load(reading, place, 4) << low_bits;
    if (upper >= heap_range().end || upper + ((uintptr_t)1 << low_bits) <= heap_range().start)
        return;
    /* Any integer of the right size may have a small one beside it. */
    bool is_weak = low_bits < SPLIT_SURE_BIT;
    unsigned other_bits = is_weak ? NAME_MANY_BITS : 0;
    reading->name.missing_bits = is_weak ? (unsigned)low_bits : 0;
    for (size_t i = 0; i < GENC_COUNT(distances); i++) {
        uintptr_t at = place + (uintptr_t)(intptr_t)distances[i];
        uint64_t lower = load(reading, at, 4);
        if (lower && !(lower >> low_bits) && !is_in_pointer(reading, at) &&
            (i < 2 && !is_weak ? heap_holds(upper | lower) : starts_slot(upper | lower)))
            offer(reading, upper | lower, NAME_SPLIT, other_bits);
    }
    reading->name.missing_bits = (unsigned)low_bits;
    if (starts_slot(upper))
        offer(reading, upper, NAME_SPLIT, NAME_MANY_BITS); /* its lower part is zero */
}

static bool read_pair(struct name_search *search, const struct filter *filter,
                      const struct view *view, uintptr_t lower, uintptr_t upper)
{
    uint32_t positions =
        filter->lower[view_load(view, lower, 1)] & filter->upper[view_load(view, upper, 1)];
    bool has_named = false;
    for (; positions; positions &= positions - 1) {
        unsigned position = (unsigned)__builtin_ctz(positions);
        struct reading reading = {
            .search = search,
            .name = {.view = view,
                     .filter = filter,
                     .source = GENC_MIN(lower, upper),
                     .relation = NAME_UNRELATED},
            .lower = lower,
            .bit = FILTER_FIRST_BIT + position % FILTER_INVERTED,
            .flip = position >= FILTER_INVERTED ? UINT64_MAX : 0,
            .is_swapped = upper + 1 == lower,
        };
        uintptr_t in_word = (lower ^ upper) < 8 ? read_word(&reading) : 0;
        if (upper + 7 != lower) {
            read_bytes(&reading, in_word);
            read_split(&reading);
        }
        has_named |= reading.has_named;
    }
    return has_named;
}

bool bit_names_decode(struct name_search *search, const struct filter *filter,
                      const struct view *view, uintptr_t at)
{
    bool has_named = read_pair(search, filter, view, at - 1, at);
    has_named |= read_pair(search, filter, view, at, at - 1);
    if (at % 8 == 0)
        has_named |= read_pair(search, filter, view, at + 7, at);
    return has_named;
}

struct witnesses {
    struct name_search search; /* first, so that it leads back here */
    const struct name *name;
    bool has_hit, has_missed;
};

static void hear(struct name_search *search, const struct name *other)
{
    struct witnesses *witnesses = (struct witnesses *)search;
    const struct name *name = witnesses->name;
    size_t depth = other->address - other->block.start;
    bool is_alike = depth < GRANULE_BYTES || depth == name->address - name->block.start;
    if (other->encoding == name->encoding && (other->block.start != name->block.start || !is_alike))
        *(is_alike || !name_is_narrow(name) ? &witnesses->has_hit : &witnesses->has_missed) = true;
}

bool bit_names_is_chance(const struct name *name)
{
    size_t word_count = 0;
    size_t hit_count = 0;
    size_t miss_count = 0;
    for (uintptr_t at = name->source + 1 - WITNESS_REACH_BYTES;
         at <= name->source + 1 + WITNESS_REACH_BYTES; at += 4) {
        uint64_t word = view_load(name->view, align_down(at, 8), 8);
        if (word < FILTER_TINY || heap_holds(word) || at == name->source + 1)
            continue;
        word_count += at % 8 < 4;
        struct witnesses witnesses = {{.found = hear}, .name = name};
        bit_names_decode(&witnesses.search, name->filter, name->view, at);
        hit_count += witnesses.has_hit;
        miss_count += witnesses.has_missed && !witnesses.has_hit;
    }
    return word_count > FEW_WORDS &&
           (hit_count < miss_count || (hit_count + 1) * RECORD_MAX_WORDS <= word_count ||
            !hit_count);
}
