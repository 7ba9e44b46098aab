#include "gc/collect/names/offsets.h"

#include "gc/collect/names/columns.h"
#include "gc/collect/names/integers.h"
#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/samples.h"
#include "gc/heap/span.h"

/* An integer is judged by those within so many either way. */
enum { WINDOW = 16, REFUTING_MISSES = 8 };

#define SHORT_MAX (4U << 20)

uint64_t columns[1 << COLUMN_BITS];

static bool is_short(uint64_t half)
{
    return (uint32_t)half + SHORT_MAX < 2 * SHORT_MAX;
}

/* It leads to a block's start for want of low bits, as half of the integers in sparse data do. */
static bool is_round(struct offset offset)
{
    return !(uint8_t)offset.value;
}

/* `index` counts halves of words. */
GENC_INLINE struct offset offset_at(const struct filter_words *words, size_t index)
{
    uint64_t word = words->values[index / 2];
    int32_t half = (int32_t)(word >> index % 2 * 32);
    return (struct offset){filter_address(words, index / 2) + index % 2 * 4, half,
                           word == (uint64_t)(int64_t)half ? 8 : 4};
}

/* Lists the halves to try, four groups at a time, since a loop's end is seldom foreseen. Random
 * data is full of long offsets, so there one must have the like beside it, or lie in a header. */
GENC_INLINE size_t list_halves(const struct filter_words *words, const struct filter_picks *picks,
                               bool may_be_random, uint16_t *out)
{
    size_t count = 0;
    for (size_t first = 0; first < 2 * words->count; first += 64) {
        uint64_t aligned;
        memcpy(&aligned, picks->aligned + first / 16, sizeof aligned);
        aligned &= UINT64_MAX >> size_minus(first + 64, 2 * words->count);
        for (uint64_t rest = aligned; rest; rest &= rest - 1) {
            unsigned bit = (unsigned)__builtin_ctzl(rest);
            uint64_t word = words->values[(first + bit) / 2];
            uintptr_t at = filter_address(words, (first + bit) / 2);
            out[count] = (uint16_t)(first + bit);
            count += !may_be_random || is_short(word >> 32) || is_short(word) ||
                     aligned >> (bit ^ 1) & 1 || at - block_at(at).start < NAME_RECORD_BYTES;
        }
    }
    return count;
}

static GENC_NOINLINE void decode_field(struct name_search *search, struct offset offset,
                                       struct column column)
{
    unsigned relations = 0;
    for (unsigned relation = 0; relation < NAME_UNRELATED; relation++)
        relations |= (unsigned)!column_fails(column, relation) << relation;
    struct block holder = block_at(offset.at);
    relative_names_report(
        search, &(struct view){holder.start, (const void *)holder.start, holder.slot_bytes}, offset,
        relative_names_try(offset.at, offset.value, relations).hits, 0);
}

void offsets_decode_fields(struct name_search *search, const struct filter_words *words,
                           const struct filter_picks *picks)
{
    uint16_t halves[2 * FILTER_WORDS + 1];
    for (size_t i = 0, count = list_halves(words, picks, false, halves); i < count; i++) {
        struct offset offset = offset_at(words, halves[i]);
        struct column column = column_at(offset.at);
        if (!column_fails(column, COLUMN_UNALIGNED))
            decode_field(search, offset, column);
    }
}

/* The upper half of a pointer to a virtual table is the same integer in every object. */
void offsets_learn_fields(const struct filter_words *words, const struct filter_picks *picks,
                          size_t group)
{
    FOR_EACH_BIT (bit, picks->small[group]) {
        size_t index = 2 * FILTER_GROUP * group + bit;
        struct offset offset = offset_at(words, index);
        struct column column = column_at(offset.at);
        if (picks->aligned[group] >> bit & 1 &&
            !samples_is_other_pointer(words->values[index / 2])) {
            struct leads leads = relative_names_try(offset.at, offset.value, RELATIONS_ALL);
            column_learn(column, is_round(offset) ? 0 : leads.hits | 1U << COLUMN_UNALIGNED,
                         leads.misses);
        } else {
            column_learn(column, 0, 1U << COLUMN_UNALIGNED);
        }
    }
}

/* What became of the integers of one width, among all that were tried. */
struct trials {
    uint8_t hits[2 * FILTER_WORDS + 2 * WINDOW], misses[2 * FILTER_WORDS + 2 * WINDOW];
};

/* How many of the window's bytes have that bit. */
static unsigned count_window(const uint8_t *window, unsigned bit)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t words[2 * WINDOW / 8];
    memcpy(words, window, sizeof words);
    uint64_t sums = 0;
    for (size_t i = 0; i < GENC_COUNT(words); i++)
        sums += words[i] >> bit & ones;
    return (unsigned)(sums * ones >> 56);
}

/* The relations under which that one hits, and most of those around it miss. */
static unsigned refute(const struct trials *trials, size_t index, size_t count)
{
    size_t first = GENC_MIN(size_minus(index, WINDOW), size_minus(count, 2 * (size_t)WINDOW));
    unsigned refuted = 0;
    FOR_EACH_BIT (relation, trials->hits[index]) {
        unsigned miss_count = count_window(trials->misses + first, relation);
        refuted |= (unsigned)(miss_count >= REFUTING_MISSES &&
                              miss_count > 2 * count_window(trials->hits + first, relation))
                   << relation;
    }
    return refuted;
}

void offsets_decode_table(struct name_search *search, const struct view *view,
                          const struct filter_words *words, const struct filter_picks *picks)
{
    uint16_t halves[2 * FILTER_WORDS + 1];
    enum integers integers = integers_of(words, picks);
    size_t count = integers == INTEGERS_PLAIN
                       ? 0
                       : list_halves(words, picks, integers == INTEGERS_MIXED, halves);
    if (!count)
        return;
    /* The halves of other words say nothing against a whole one. */
    struct trials by_width[2];
    for (size_t i = 0; i < GENC_COUNT(by_width); i++) {
        memset(by_width[i].hits, 0, count + 2 * (size_t)WINDOW);
        memset(by_width[i].misses, 0, count + 2 * (size_t)WINDOW);
    }
    bool has_round_hit = false;
    for (size_t i = 0; i < count; i++) {
        struct offset offset = offset_at(words, halves[i]);
        struct leads leads = relative_names_try(offset.at, offset.value, RELATIONS_ALL);
        by_width[offset.width_bytes / 8].hits[i] = leads.hits;
        by_width[offset.width_bytes / 8].misses[i] = leads.misses;
        has_round_hit |= leads.hits && is_round(offset);
    }
    bool is_sparse = has_round_hit && integers_are_sparse(words);
    for (size_t i = 0; i < count; i++) {
        struct offset offset = offset_at(words, halves[i]);
        const struct trials *trials = &by_width[offset.width_bytes / 8];
        unsigned refuted = is_sparse && is_round(offset) ? RELATIONS_ALL : refute(trials, i, count);
        /* In a block's first word, one relation stands for both bases. */
        bool is_first = refuted && block_at(offset.at).start == offset.at;
        relative_names_report(search, view, offset, trials->hits[i], is_first ? 0 : refuted);
    }
}
