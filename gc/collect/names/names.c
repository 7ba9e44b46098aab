#include "gc/collect/names/names.h"

#include "base/check.h"
#include "base/options.h"
#include "gc/collect/names/bit_names.h"
#include "gc/collect/names/offsets.h"
#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/samples.h"
#include "gc/collect/names/text_names.h"
#include "gc/heap/span.h"
#include "scan/os/mappings.h"

#include <sys/mman.h>

enum {
    SAMPLED_ONE_GROUP_IN = 32,
    LEAST_ROOM_WORDS = 64, /* with less, the gathered words are decoded */
};

#define SMALL_ROOT_BYTES (256 * KIB)

static struct filter filter;
static const struct filter_version *version;

void names_prepare(void)
{
    /* Rounded, so that the end is no pointer, and seldom changes. */
    struct range bounds = {heap_range().start,
                           align_up(heap_range().end + 1, (size_t)1 << FILTER_FIRST_BIT)};
    if (filter.bounds.end != bounds.end)
        filter_build(&filter, bounds);
    version = options.scanner == SCANNER_AUTO ? filter_for_cpu(0) : NULL;
    version = version ? version : &filter_portable;
    samples_prepare();
}

/* The search of one view, or of any number of small blocks. */
struct pass {
    struct name_search *search;
    const struct view *view; /* NULL for those blocks */
    bool is_in_heap, has_fields;
    uint8_t *sampled_count; /* of this kind of holder's groups; NULL if it is past the early ones */
    struct filter_words words;
};

static const struct view *view_at(const struct pass *pass, uintptr_t at, struct view *room)
{
    if (pass->view)
        return pass->view;
    struct block block = block_at(at);
    *room = (struct view){block.start, (const void *)block.start, block.slot_bytes};
    return room;
}

/* Returns the words of the group that proved to be names. */
static GENC_NOINLINE uint32_t decode_pairs(const struct pass *pass, size_t first, uint64_t pairs)
{
    uint32_t named = 0;
    for (; pairs; pairs &= pairs - 1) {
        unsigned bit = (unsigned)__builtin_ctzl(pairs);
        size_t index = first + bit / 8;
        uint64_t word = pass->words.values[index];
        uintptr_t at = filter_address(&pass->words, index) + bit % 8;
        unsigned previous = (uint8_t)((word << 8 | pass->words.places[index] >> 56) >> bit % 8 * 8);
        unsigned byte = (uint8_t)(word >> bit % 8 * 8);
        unsigned round = bit % 8 ? previous : (unsigned)(word >> 56);
        struct view room;
        if (index < pass->words.count &&
            ((filter.lower[previous] | filter.lower[round]) & filter.upper[byte] ||
             filter.upper[previous] & filter.lower[byte]))
            named |= (uint32_t)bit_names_decode(pass->search, &filter, view_at(pass, at, &room), at)
                     << bit / 8;
        if (previous - '1' < 3)
            text_names_decode(pass->search, view_at(pass, at, &room), at - 1);
    }
    return named;
}

static GENC_NOINLINE void decode_near(const struct pass *pass, size_t first, uint32_t near)
{
    FOR_EACH_BIT (bit, near) {
        struct view room;
        uintptr_t at = filter_address(&pass->words, first + bit);
        relative_names_decode_wide(pass->search, view_at(pass, at, &room), at,
                                   pass->words.values[first + bit]);
    }
}

/* The first groups of each kind of holder are all sampled, for the sake of short tables, and so is
 * a small mapping. */
static GENC_NOINLINE void sample(struct pass *pass, size_t first, uint32_t others, bool is_drawn)
{
    struct name_samples *samples = pass->search->samples;
    bool is_early = pass->sampled_count;
    if (is_early && (pass->is_in_heap || range_bytes(samples->root) > SMALL_ROOT_BYTES) &&
        ++*pass->sampled_count >= SAMPLES_EARLY_GROUPS)
        pass->sampled_count = NULL;
    FOR_EACH_BIT (bit, others)
        samples_add(samples, samples_kind(samples, filter_address(&pass->words, first + bit)),
                    pass->words.values[first + bit],
                    is_early || samples->is_exact ? 1 : SAMPLED_ONE_GROUP_IN,
                    is_early ? 1 : is_drawn * SAMPLED_ONE_GROUP_IN);
}

/* Empties the gathered words. */
static void decode(struct pass *pass)
{
    struct filter_words *words = &pass->words;
    if (!words->count)
        return;
    memset(words->values + words->count, 0, FILTER_GROUP * sizeof *words->values);
    memset(words->places + words->count, 0, FILTER_GROUP * sizeof *words->places);
    uint32_t home = (uint32_t)(filter.bounds.start >> 32);
    uint32_t here = (uint32_t)(filter_address(words, 0) >> 32);
    const uint32_t centres[] = {home ^ here >> PAGE_SHIFT, home - here, here - home, home ^ here};
    struct filter_picks picks;
    version->pick(&filter, words, centres, &picks);

    const struct name_samples *samples = pass->search->samples;
    for (size_t group = 0, first = 0; first < words->count; group++, first += FILTER_GROUP) {
        uint64_t pairs = picks.pairs[group];
        uint32_t named = GENC_UNLIKELY(pairs) ? decode_pairs(pass, first, pairs) : 0;
        /* The halves of a table's other names are no offsets. */
        if (GENC_UNLIKELY(named) && __builtin_popcount(named) >= FILTER_GROUP * 3 / 4)
            FOR_EACH_BIT (bit, named)
                picks.aligned[group] &= (uint16_t) ~(3U << 2 * bit);
        if (GENC_UNLIKELY(picks.near[group]))
            decode_near(pass, first, picks.near[group]);
        bool is_drawn =
            filter_address(words, first) * HASH_MAP_MULTIPLIER < UINT64_MAX / SAMPLED_ONE_GROUP_IN;
        if (GENC_UNLIKELY(samples && is_drawn && pass->has_fields))
            offsets_learn_fields(words, &picks, group);
        if (GENC_UNLIKELY(samples && (is_drawn || pass->sampled_count || samples->is_exact)))
            sample(pass, first, picks.others[group] & ~named, is_drawn);
    }
    if (pass->has_fields)
        offsets_decode_fields(pass->search, words, &picks);
    else if (pass->is_in_heap)
        offsets_decode_table(pass->search, pass->view, words, &picks);
    words->count = 0;
}

/* Returns whether any of the words is a pointer. */
GENC_INLINE bool gather(struct pass *pass, const unsigned char *bytes, uintptr_t address,
                        size_t count, uint64_t before)
{
    bool has_pointers = false;
    while (count) {
        if (FILTER_WORDS - pass->words.count < LEAST_ROOM_WORDS)
            decode(pass);
        size_t part_count = GENC_MIN(count, FILTER_WORDS - pass->words.count);
        has_pointers |= version->gather(&filter, bytes, address, part_count, before, &pass->words);
        count -= part_count;
        bytes += part_count * sizeof before;
        address += part_count * sizeof before;
        memcpy(&before, bytes - sizeof before, sizeof before);
    }
    return has_pointers;
}

/* Of which only a part lies in the view. */
static GENC_NOINLINE void gather_cut_word(struct pass *pass, uintptr_t address)
{
    uint64_t word = view_load(pass->view, address, sizeof word);
    gather(pass, (const void *)&word, address, 1, view_load(pass->view, address - 8, sizeof word));
}

static uint8_t *early_count(struct name_samples *samples, uintptr_t address)
{
    uint8_t *count = samples ? samples_group_count(samples, address) : NULL;
    return count && *count < SAMPLES_EARLY_GROUPS ? count : NULL;
}

/* Leaves the words unset, which are too many to clear. */
GENC_INLINE void pass_open(struct pass *pass, struct name_search *search, const struct view *view)
{
    pass->search = search;
    pass->view = view;
    pass->is_in_heap = !view || (heap_holds(view->address) && unit_of(view->address)->start);
    pass->has_fields =
        !view || (pass->is_in_heap && unit_of(view->address)->slot_bytes <= NAME_RECORD_BYTES);
    pass->sampled_count = view ? early_count(search->samples, view->address) : NULL;
    pass->words.count = 0;
}

void names_search(struct name_search *search, const struct view *view)
{
    struct pass pass;
    pass_open(&pass, search, view);
    const uintptr_t end = view->address + view->size;
    const uintptr_t first = align_up(view->address, 8);
    if (first != view->address)
        gather_cut_word(&pass, first - 8);
    bool has_pointers =
        first < end &&
        gather(&pass, view->bytes + (first - view->address), first, (end - first) / 8,
               first != view->address ? view_load(view, first - 8, 8) : 0);
    if (first < end && end % 8)
        gather_cut_word(&pass, align_down(end, 8));
    decode(&pass);
    if (has_pointers && pass.is_in_heap && search->samples)
        search->samples->has_pointers[unit_of(view->address)->class_index] = true;
}

void names_search_slots(struct name_search *search, const struct range *runs, size_t count)
{
    struct pass pass;
    pass_open(&pass, search, NULL);
    for (const struct range *run = runs; run < runs + count; run++) {
        const struct unit *unit = unit_of(run->start);
        const unsigned char *bytes = (const void *)run->start;
        if (unit->slot_bytes - 1 >= NAME_RECORD_BYTES || early_count(search->samples, run->start))
            names_search(search, &(struct view){run->start, bytes, range_bytes(*run)});
        else
            search->samples->has_pointers[unit->class_index] |=
                gather(&pass, bytes, run->start, range_bytes(*run) / 8, 0);
    }
    decode(&pass);
}

/* It may be empty. */
static struct view part_of(const struct view *view, uintptr_t start, uintptr_t end)
{
    start = GENC_MIN(GENC_MAX(start, view->address), view->address + view->size);
    end = GENC_MIN(GENC_MAX(end, start), view->address + view->size);
    return (struct view){start, view->bytes + (start - view->address), end - start};
}

/* genc's own variables name no block. */
static void search_others(struct name_search *search, struct view view)
{
    /* NOLINTNEXTLINE(readability-redundant-declaration): the linker's, for this module alone */
    GENC_SHARED const char __ehdr_start[], _end[];
    const struct view parts[] = {part_of(&view, 0, (uintptr_t)__ehdr_start),
                                 part_of(&view, (uintptr_t)_end, UINTPTR_MAX)};
    for (size_t i = 0; i < GENC_COUNT(parts); i++)
        if (parts[i].size)
            names_search(search, &parts[i]);
}

/* The loader's tables hold rows of aligned integers. A view may run on from them into variables. */
void names_search_root(struct name_search *search, const struct view *view)
{
    struct name_samples *samples = search->samples;
    for (struct view rest = *view; rest.size;) {
        const struct mapping *mapping = mappings_find(rest.address);
        search->is_in_constants =
            mapping && mapping->inode && !mapping->shared && !(mapping->protection & PROT_WRITE);
        search->samples = search->is_in_constants ? NULL : samples;
        if (search->samples)
            samples->root = mapping ? mapping->range : (struct range){rest.address, rest.address};
        uintptr_t end = search->is_in_constants ? mapping->range.end : UINTPTR_MAX;
        search_others(search, part_of(&rest, 0, end));
        rest = part_of(&rest, end, UINTPTR_MAX);
    }
    search->samples = samples;
    search->is_in_constants = false;
}

const char *name_encoding_text(enum name_encoding encoding)
{
    static const char *const texts[NAME_ENCODINGS] = {
        [NAME_SHIFTED] = "shifted or packed",    [NAME_DOUBLE] = "a double",
        [NAME_INVERTED] = "inverted or negated", [NAME_SWAPPED] = "byte-swapped",
        [NAME_SPLIT] = "split in two",           [NAME_HEX] = "hex text",
        [NAME_DECIMAL] = "decimal text",         [NAME_RELATIVE] = "relative to its holder",
        [NAME_XOR_LIST] = "an XOR list",         [NAME_KEYED] = "combined with a constant",
    };
    return texts[encoding];
}
