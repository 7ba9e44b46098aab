#include "gc/collect/names/names.h"

#include "base/check.h"
#include "base/options.h"
#include "gc/collect/names/bit_names.h"
#include "gc/collect/names/columns.h"
#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/samples.h"
#include "gc/collect/names/text_names.h"
#include "gc/heap/span.h"
#include "scan/os/mappings.h"

#include <sys/mman.h>

enum {
    BATCH_LINES = 32,
    SAMPLED_ONE_LINE_IN = 32,
    COLUMN_SLOT_MAX_BYTES = 256, /* a larger block may be an array, whose places are no fields */
    ARRAY_INTEGERS = 32,         /* in a batch of lines */
    RECORD_MAX_INTEGERS = 32,
};

#define SMALL_ROOT_BYTES (256 * KIB)

/* Random data is full of 32-bit integers, so a long offset must have the like beside it. */
#define LONE_HALF_MAX (4 * MIB)

uint32_t columns[1 << COLUMN_BITS];

static struct filter filter;
static filter_function *run_filter;

void names_prepare(void)
{
    /* Rounded, so that the end is no pointer, and seldom changes. */
    struct range bounds = {heap_range().start,
                           align_up(heap_range().end + 1, (size_t)1 << FILTER_FIRST_BIT)};
    if (filter.bounds.end != bounds.end)
        filter_build(&filter, bounds);
    run_filter = options.scanner == SCANNER_AUTO ? filter_for_cpu(0) : NULL;
    run_filter = run_filter ? run_filter : filter_portably;
    samples_prepare();
}

/* One view's search. */
struct pass {
    struct name_search *search;
    const struct view *view;
    const struct unit *unit; /* NULL for roots */
    bool has_fields;
    uint8_t pointers;       /* not 0 if it has met any */
    uint8_t *sampled_count; /* of this kind of holder's lines; NULL if nothing is sampled */
};

/* Returns the words that proved to be names. */
static GENC_NOINLINE uint32_t decode_pairs(const struct pass *pass, uintptr_t address,
                                           uint64_t pairs)
{
    uint32_t named = 0;
    for (; pairs; pairs &= pairs - 1) {
        unsigned index = (unsigned)__builtin_ctzl(pairs);
        uintptr_t at = address + index;
        unsigned previous = (unsigned)view_load(pass->view, at - 1, 1);
        unsigned byte = pass->view->bytes[at - pass->view->address];
        unsigned round = index % 8 ? previous : (unsigned)view_load(pass->view, at + 7, 1);
        if ((filter.lower[previous] | filter.lower[round]) & filter.upper[byte] ||
            filter.upper[previous] & filter.lower[byte])
            named |= (uint32_t)bit_names_decode(pass->search, &filter, pass->view, at) << index / 8;
        if (previous - '1' < 3)
            text_names_decode(pass->search, pass->view, at - 1);
    }
    return named;
}

/* The integer at `at` is one half of `word`. */
static void decode_offset(const struct pass *pass, uintptr_t at, uint64_t word, bool has_partner)
{
    int32_t half = (int32_t)(word >> at % 8 * 8);
    int32_t other = (int32_t)(word >> (32 - at % 8 * 8));
    if (word == (uint64_t)(int64_t)half)
        relative_names_decode(pass->search, pass->view, at, half, 8);
    else if (has_partner || (uint64_t)half + LONE_HALF_MAX < 2 * LONE_HALF_MAX ||
             (uint64_t)other + LONE_HALF_MAX < 2 * LONE_HALF_MAX)
        relative_names_decode(pass->search, pass->view, at, half, 4);
}

/* Whether eight aligned integers follow each other at one stride, as a field of records would. */
static bool has_aligned_field(const struct filter_line *lines, size_t count)
{
    enum { WORDS = BATCH_LINES / 4 };
    uint64_t aligned[2 * WORDS] = {0};
    for (size_t i = 0; i < count; i++)
        aligned[i / 4] |= (uint64_t)lines[i].aligned << i % 4 * 16;
    uint64_t any = 0;
    for (size_t stride = 1; stride <= RECORD_MAX_INTEGERS; stride++) {
        uint64_t row[2 * WORDS];
        memcpy(row, aligned, sizeof row);
        for (size_t shift = stride; shift <= 4 * stride; shift *= 2)
            for (size_t i = 0, far = shift / 64; i < WORDS; i++)
                row[i] &= row[i + far] >> shift % 64 | row[i + far + 1] << 1 << (63 - shift % 64);
        for (size_t i = 0; i < WORDS; i++)
            any |= row[i];
    }
    return any;
}

/* In an array of integers, some are aligned by chance. A table of records may have as few offsets
 * among its other fields, but it also has gaps, such as padding and flags, or a whole field of
 * them. */
static bool are_plain_integers(const struct filter_line *lines, size_t count)
{
    size_t small_count = 0;
    size_t aligned_count = 0;
    size_t full_count = 0;
    for (const struct filter_line *line = lines; line < lines + count; line++) {
        small_count += line->small_count;
        aligned_count += line->aligned_count;
        full_count += line->words == UINT8_MAX;
    }
    return small_count >= ARRAY_INTEGERS && aligned_count > 1 && 3 * aligned_count <= small_count &&
           2 * full_count >= count && !has_aligned_field(lines, count);
}

GENC_INLINE void decode_offsets(const struct pass *pass, uintptr_t address, struct filter_line line)
{
    FOR_EACH_BIT (index, line.aligned) {
        uintptr_t at = address + 4 * index;
        if (!pass->has_fields || !column_is_plain(column_at(pass->unit, at)))
            decode_offset(pass, at, view_load(pass->view, align_down(at, 8), 8),
                          line.aligned >> (index ^ 1) & 1);
    }
}

static GENC_NOINLINE void decode_near(const struct pass *pass, uintptr_t address, uint32_t near)
{
    FOR_EACH_BIT (index, near) {
        uintptr_t at = address + 8 * index;
        relative_names_decode_wide(pass->search, pass->view, at, view_load(pass->view, at, 8));
    }
}

/* The first lines of each kind of holder are all sampled, for the sake of short tables, and so is a
 * small mapping. */
static GENC_NOINLINE void sample(const struct pass *pass, uintptr_t address,
                                 struct filter_line line, uint32_t named, bool is_drawn)
{
    struct name_samples *samples = pass->search->samples;
    bool is_early = *pass->sampled_count < SAMPLES_EARLY_LINES;
    *pass->sampled_count +=
        is_early && (pass->unit || range_bytes(samples->root) > SMALL_ROOT_BYTES);
    GENC_ASSERT(pass->unit || !pass->has_fields);
    if (is_drawn && pass->has_fields)
        FOR_EACH_BIT (index, line.small)
            column_learn(column_at(pass->unit, address + 4 * index), line.aligned >> index & 1);
    uint64_t kind = samples_kind(samples, address);
    FOR_EACH_BIT (index, line.words & ~named)
        samples_add(samples, kind, view_load(pass->view, address + 8 * index, 8),
                    is_early || samples->is_exact ? 1 : SAMPLED_ONE_LINE_IN,
                    is_early ? 1 : is_drawn * SAMPLED_ONE_LINE_IN);
}

/* `valid` has a bit for each byte of the line that lies in the view. */
GENC_INLINE struct filter_line clip(struct filter_line line, uint64_t valid)
{
    unsigned first = (unsigned)__builtin_ctzl(valid);
    unsigned end = 64 - (unsigned)__builtin_clzl(valid);
    uint32_t halves = (1U << end / 4) - (1U << (first + 3) / 4);
    uint32_t words = (1U << end / 8) - (1U << GENC_MIN((first + 7) / 8, end / 8));
    line.pairs &= valid;
    line.small &= halves;
    line.aligned &= halves;
    line.words &= words;
    line.near &= words;
    line.pointers &= words;
    return line;
}

/* Only part of the last line may be `valid`. */
GENC_INLINE void decode_lines(struct pass *pass, uintptr_t address, const unsigned char *bytes,
                              size_t count, uint64_t valid)
{
    uint32_t home = (uint32_t)(filter.bounds.start >> 32);
    uint32_t here = (uint32_t)(address >> 32);
    struct filter_input input = {
        bytes,
        count,
        address > pass->view->address ? view_load(pass->view, address - 8, 8) : 0,
        {home ^ here >> PAGE_SHIFT, home - here, here - home, home ^ here}};
    struct filter_line lines[BATCH_LINES];
    run_filter(&filter, &input, lines);
    if (valid != UINT64_MAX)
        lines[count - 1] = clip(lines[count - 1], valid);
    bool has_offsets = pass->has_fields || (pass->unit && !are_plain_integers(lines, count));
    for (const struct filter_line *line = lines; line < lines + count;
         line++, address += FILTER_LINE_BYTES) {
        pass->pointers |= line->pointers;
        uint32_t named = GENC_UNLIKELY(line->pairs) ? decode_pairs(pass, address, line->pairs) : 0;
        if (!line->words)
            continue;
        if (GENC_UNLIKELY(line->near))
            decode_near(pass, address, line->near);
        if (line->aligned && has_offsets)
            decode_offsets(pass, address, *line);
        if (!pass->sampled_count)
            continue;
        bool is_drawn = address * HASH_MAP_MULTIPLIER < UINT64_MAX / SAMPLED_ONE_LINE_IN;
        if (GENC_UNLIKELY(is_drawn || *pass->sampled_count < SAMPLES_EARLY_LINES ||
                          pass->search->samples->is_exact))
            sample(pass, address, *line, named, is_drawn);
    }
}

/* Less than a line, which may start anywhere. */
static GENC_NOINLINE void decode_part(struct pass *pass, uintptr_t address, size_t size)
{
    unsigned char line[FILTER_LINE_BYTES] = {0};
    size_t skipped = address % GRANULE_BYTES;
    memcpy(line + skipped, pass->view->bytes + (address - pass->view->address), size);
    decode_lines(pass, address - skipped, line, 1, (((uint64_t)1 << size) - 1) << skipped);
}

void names_search(struct name_search *search, const struct view *view)
{
    uintptr_t address = view->address;
    const uintptr_t end = address + view->size;
    const struct unit *unit =
        heap_holds(address) && unit_of(address)->start ? unit_of(address) : NULL;
    struct pass pass = {.search = search,
                        .view = view,
                        .unit = unit,
                        .has_fields = unit && unit->slot_bytes <= COLUMN_SLOT_MAX_BYTES,
                        .sampled_count =
                            search->samples ? samples_line_count(search->samples, address) : NULL};
    if (address % GRANULE_BYTES && view->size) {
        size_t size = GENC_MIN(FILTER_LINE_BYTES - address % GRANULE_BYTES, view->size);
        decode_part(&pass, address, size);
        address += size;
    }
    /* The rest of a page can be read, whatever it holds. */
    size_t rest = (end - address) % FILTER_LINE_BYTES;
    bool may_overrun = (uintptr_t)view->bytes == view->address &&
                       (end - rest) % PAGE_BYTES <= PAGE_BYTES - FILTER_LINE_BYTES;
    for (size_t left = (end - address) / FILTER_LINE_BYTES + (rest && may_overrun); left;) {
        size_t count = GENC_MIN(left, (size_t)BATCH_LINES);
        left -= count;
        decode_lines(&pass, address, view->bytes + (address - view->address), count,
                     !left && rest && may_overrun ? ((uint64_t)1 << rest) - 1 : UINT64_MAX);
        address += count * FILTER_LINE_BYTES;
    }
    if (address < end)
        decode_part(&pass, address, end - address);
    if (pass.pointers && unit && search->samples)
        search->samples->has_pointers[unit->class_index] = true;
}

/* genc's own variables name no block, and the loader's tables hold rows of aligned integers. */
void names_search_root(struct name_search *search, const struct view *view)
{
    /* NOLINTNEXTLINE(readability-redundant-declaration): the linker's, for this module alone */
    GENC_SHARED const char __ehdr_start[], _end[];
    const struct mapping *mapping = mappings_find(view->address);
    struct name_samples *samples = search->samples;
    search->is_in_constants =
        mapping && mapping->inode && !mapping->shared && !(mapping->protection & PROT_WRITE);
    if (search->is_in_constants)
        search->samples = NULL;
    else if (samples)
        samples->root = mapping ? mapping->range : (struct range){view->address, view->address};
    struct range own = range_overlap((struct range){(uintptr_t)__ehdr_start, (uintptr_t)_end},
                                     (struct range){view->address, view->address + view->size});
    size_t before_bytes = range_bytes(own) ? own.start - view->address : view->size;
    size_t through_bytes = before_bytes + range_bytes(own);
    names_search(search, &(struct view){view->address, view->bytes, before_bytes});
    names_search(search, &(struct view){view->address + through_bytes, view->bytes + through_bytes,
                                        view->size - through_bytes});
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
