#include "gc/collect/names/names.h"

#include "base/options.h"
#include "base/window.h"
#include "gc/collect/names/bit_names.h"
#include "gc/collect/names/relative_names.h"
#include "gc/collect/names/samples.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/names/text_names.h"
#include "scan/os/mappings.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum {
    BATCH_LINES = 32,
    TAG_BITS = 3,
    HALVES_ONE_LINE_IN = 8, /* where 32-bit integers are sampled */
};

/* Names of blocks that lie this close together are too few to tell from lengths and flags. */
#define SAMPLED_MIN UNIT_BYTES

#define ROUND_BYTES MIB

/* Random data is full of 32-bit integers, so a long offset must have the like beside it. */
#define LONE_HALF_MAX (4 * MIB)

/* Where the pair of each aligned pointer in a line ends. */
#define OWN_PAIRS 0x2020202020202020U

/* Deeper than this, random data would name more large blocks than it lies in. */
#define INTERIOR_MAX_BYTES PAGE_BYTES

static struct filter *filter;
static filter_function *run_filter;
static unsigned program_window, library_window;

void names_prepare(void)
{
    static struct filter built;
    /* Rounded, so that these bounds are no pointers, and seldom change. */
    struct range bounds = {heap_range().start,
                           align_up(heap_range().end + 1, (size_t)1 << FILTER_FIRST_BIT)};
    if (built.bounds.end != bounds.end)
        filter_build(&built, bounds);
    filter = &built;
    program_window = (unsigned)(getauxval(AT_PHDR) >> WINDOW_SHIFT);
    library_window = (unsigned)((uintptr_t)&built >> WINDOW_SHIFT);
    run_filter = options.scanner == SCANNER_AUTO ? filter_for_cpu() : NULL;
    run_filter = run_filter ? run_filter : filter_portably;
}

/* One view's search. */
struct pass {
    struct name_search *search;
    const struct view *view;
    bool is_in_heap;
    uint64_t reach_bytes; /* more than any offset between two blocks */
    uint64_t xor_bytes;   /* and than the XOR of any two */
    uint64_t kind;
    uint64_t first_digits; /* of the line before */
};

/* All eight bits of each byte whose bit is set. */
static uint64_t spread(uint32_t bits)
{
    uint64_t picked = bits * 0x0101010101010101U & 0x8040201008040201U;
    return (((picked + 0x7f7f7f7f7f7f7f7fU) & 0x8080808080808080U) >> 7) * UINT8_MAX;
}

/* Returns the words that proved to be names. */
static GENC_NOINLINE uint32_t decode_pairs(const struct pass *pass, uintptr_t address,
                                           uint64_t pairs)
{
    uint32_t named = 0;
    for (; pairs; pairs &= pairs - 1) {
        unsigned index = (unsigned)__builtin_ctzl(pairs);
        named |= (uint32_t)bit_names_decode(pass->search, filter, pass->view, address + index)
                 << index / 8;
    }
    return named;
}

static GENC_NOINLINE void decode_text(const struct pass *pass, uintptr_t address,
                                      const struct filter_line *line)
{
    for (size_t width = 1; width <= 4; width *= 2) {
        uint64_t found =
            line->digits[1] & (line->digits[0] << width | pass->first_digits >> (64 - width));
        for (; found; found &= found - 1) {
            uintptr_t second = address + (unsigned)__builtin_ctzl(found);
            if (width == 1 || !view_load(pass->view, second - width + 1, width - 1))
                text_names_decode(pass->search, pass->view, second - width, width);
        }
    }
}

/* An offset between blocks is a multiple of 16, from the block's start or from `at`. */
GENC_INLINE bool is_aligned_offset(uintptr_t at, uint64_t offset)
{
    uint64_t low = offset % GRANULE_BYTES;
    return (offset != 0) &
           ((low == 0) | (low == at % GRANULE_BYTES) | (low == -at % GRANULE_BYTES));
}

GENC_INLINE void decode_offsets(const struct pass *pass, uintptr_t at, uint64_t word)
{
    if (word + pass->reach_bytes < pass->reach_bytes + pass->xor_bytes) {
        if (is_aligned_offset(at, word))
            relative_names_decode(pass->search, pass->view, at, (int64_t)word, 8);
        if (word == (uint64_t)(int32_t)word)
            return;
    }
    const int32_t halves[2] = {(int32_t)word, (int32_t)(word >> 32)};
    bool is_offset[2];
    bool is_short[2];
    for (size_t i = 0; i < 2; i++) {
        is_offset[i] = ((uint64_t)halves[i] + pass->reach_bytes < 2 * pass->reach_bytes) &
                       is_aligned_offset(at + 4 * i, (uint64_t)halves[i]);
        is_short[i] = (uint64_t)halves[i] + LONE_HALF_MAX < 2 * LONE_HALF_MAX;
    }
    if (GENC_LIKELY(!((is_offset[0] | is_offset[1]) &
                      ((is_offset[0] & is_offset[1]) | is_short[0] | is_short[1]))))
        return;
    for (size_t i = 0; i < 2; i++)
        if (is_offset[i])
            relative_names_decode(pass->search, pass->view, at + 4 * i, halves[i], 4);
}

static GENC_NOINLINE void sample_halves(const struct pass *pass, uint64_t word)
{
    for (size_t shift = 0; shift < 64; shift += 32) {
        uint32_t half = (uint32_t)(word >> shift);
        if (half + (uint32_t)SAMPLED_MIN >= 2 * SAMPLED_MIN)
            samples_add(pass->search->samples, pass->kind, SAMPLES_HALF | half, HALVES_ONE_LINE_IN);
    }
}

/* It points near the program or its libraries, perhaps from inside a NaN. */
GENC_INLINE bool is_other_pointer(uint64_t word)
{
    unsigned window = (uint8_t)(word >> WINDOW_SHIFT) & INT8_MAX;
    bool is_plain_or_boxed = word >> 47 == 0 || (word >> 47) - 0x1fff0 < 15;
    return is_plain_or_boxed && window && (window == program_window || window == library_window);
}

GENC_INLINE void decode_words(const struct pass *pass, uintptr_t address,
                              const unsigned char *bytes, uint32_t words, uint32_t named)
{
    struct name_samples *samples = pass->search->samples;
    bool halves_too = samples && address * HASH_MAP_MULTIPLIER < UINT64_MAX / HALVES_ONE_LINE_IN;
    for (; words; words &= words - 1) {
        size_t index = (size_t)__builtin_ctz(words);
        uintptr_t at = address + 8 * index;
        uint64_t word;
        memcpy(&word, bytes + 8 * index, sizeof word);
        relative_names_decode_wide(pass->search, pass->view, at, word, pass->is_in_heap);
        if (is_other_pointer(word))
            continue;
        if (pass->is_in_heap)
            decode_offsets(pass, at, word);
        if (!samples || named >> index & 1 || word + SAMPLED_MIN < 2 * SAMPLED_MIN)
            continue;
        if (!samples_add(samples, pass->kind, word, 1) && halves_too && word >> 32)
            sample_halves(pass, word);
    }
}

GENC_INLINE void decode_lines(struct pass *pass, uintptr_t address, const unsigned char *bytes,
                              size_t count, uint64_t before)
{
    struct filter_line lines[BATCH_LINES];
    run_filter(filter, bytes, before, count, lines);
    if (!pass->is_in_heap)
        pass->kind = samples_kind(address);
    for (const struct filter_line *line = lines; line < lines + count;
         line++, address += FILTER_LINE_BYTES, bytes += FILTER_LINE_BYTES) {
        if (!(line->pairs | line->words)) {
            pass->first_digits = 0;
            continue;
        }
        uint64_t pairs = line->pairs & ~spread(line->dull) & ~(spread(line->tagged) & OWN_PAIRS);
        uint32_t named = GENC_UNLIKELY(pairs) ? decode_pairs(pass, address, pairs) : 0;
        if (GENC_UNLIKELY(line->digits[1]))
            decode_text(pass, address, line);
        pass->first_digits = line->digits[0];
        if (line->words)
            decode_words(pass, address, bytes, line->words, named);
    }
}

/* Fewer bytes than a line, which may start inside a word. */
static GENC_NOINLINE void decode_part(struct pass *pass, uintptr_t address, size_t size)
{
    unsigned char line[FILTER_LINE_BYTES] = {0};
    memcpy(line + address % 8, pass->view->bytes + (address - pass->view->address), size);
    decode_lines(pass, align_down(address, 8), line, 1,
                 view_load(pass->view, align_down(address, 8) - 8, 8));
}

void names_search(struct name_search *search, const struct view *view)
{
    struct pass pass = {.search = search,
                        .view = view,
                        .is_in_heap = heap_holds(view->address) && unit_of(view->address)->start,
                        .reach_bytes = range_bytes(heap_range()),
                        .xor_bytes = name_xor_limit(),
                        .kind = samples_kind(view->address)};
    uintptr_t address = view->address;
    uintptr_t end = address + view->size;
    if (address % 8 && view->size) {
        size_t size = GENC_MIN(FILTER_LINE_BYTES - address % 8, view->size);
        decode_part(&pass, address, size);
        address += size;
    }
    while (end - address >= FILTER_LINE_BYTES) {
        size_t count = GENC_MIN((end - address) / FILTER_LINE_BYTES, (size_t)BATCH_LINES);
        decode_lines(&pass, address, view->bytes + (address - view->address), count,
                     view_load(view, address - 8, 8));
        address += count * FILTER_LINE_BYTES;
    }
    if (address < end)
        decode_part(&pass, address, end - address);
}

/* genc's own variables name no block, and the loader's tables hold rows of aligned integers. */
void names_search_root(struct name_search *search, const struct view *view)
{
    /* NOLINTNEXTLINE(readability-redundant-declaration): the linker's, for this module alone */
    GENC_SHARED const char __ehdr_start[], _end[];
    const struct mapping *mapping = mappings_find(view->address);
    struct name_samples *samples = search->samples;
    if (mapping && mapping->inode && !mapping->shared && !(mapping->protection & PROT_WRITE))
        search->samples = NULL;
    struct range own = range_overlap((struct range){(uintptr_t)__ehdr_start, (uintptr_t)_end},
                                     (struct range){view->address, view->address + view->size});
    size_t before_bytes = range_bytes(own) ? own.start - view->address : view->size;
    size_t through_bytes = before_bytes + range_bytes(own);
    names_search(search, &(struct view){view->address, view->bytes, before_bytes});
    names_search(search, &(struct view){view->address + through_bytes, view->bytes + through_bytes,
                                        view->size - through_bytes});
    search->samples = samples;
}

static enum name_weight weigh_offset(const struct name *name)
{
    enum recurrence recurrence = relative_names_recur(name);
    if (recurrence == RECURS_ALIKE)
        return NAME_SURE;
    /* Where blocks lie evenly, a true offset reads as a name in the rarer ways too. */
    struct name plain = *name;
    plain.relation = name->relation % 2 ? NAME_PLUS_WORD : NAME_PLUS_BLOCK;
    if (name->relation > NAME_PLUS_WORD && relative_names_recur(&plain) == RECURS_ALIKE)
        return NAME_IGNORED;
    if (recurrence == RECURS)
        return NAME_SURE;
    if (surroundings_of(name->view, name->source) == SURROUNDINGS_NOISE && name->width_bytes == 4)
        return NAME_IGNORED;
    /* A length or a capacity is mostly small or round. */
    size_t distance = GENC_MAX(name->address, name->source) - GENC_MIN(name->address, name->source);
    bool is_odd = distance >= PAGE_BYTES && view_load(name->view, name->source, 1);
    return name->width_bytes == 8 && name->relation <= NAME_PLUS_WORD && is_odd ? NAME_LIKELY
                                                                                : NAME_POSSIBLE;
}

static enum name_weight weigh_bits(const struct name *name)
{
    size_t depth = name->address - name->block.start;
    bool is_at_start = depth < GRANULE_BYTES;
    bool is_bare = name->other_bits <= 1;
    if (is_bare && is_at_start)
        return NAME_SURE;
    if (name->encoding == NAME_HEX || name->encoding == NAME_DECIMAL)
        return is_bare ? NAME_SURE : depth ? NAME_IGNORED : NAME_POSSIBLE;
    enum surroundings surroundings = surroundings_of(name->view, name->source);
    if (surroundings == SURROUNDINGS_NOISE)
        return is_at_start || is_bare ? NAME_POSSIBLE : NAME_IGNORED;
    if (is_at_start)
        return surroundings == SURROUNDINGS_ALIKE || name->other_bits <= TAG_BITS ? NAME_SURE
                                                                                  : NAME_LIKELY;
    if (is_bare)
        return NAME_SURE;
    return depth < INTERIOR_MAX_BYTES || name->other_bits <= TAG_BITS ? NAME_POSSIBLE
                                                                      : NAME_IGNORED;
}

/* Small integers, and runs of zeros and ones, are common in any data. So a name that is short, or
 * that must be turned to give a round address or one inside a block, is never sure alone. */
enum name_weight name_weigh(const struct name *name)
{
    if (name->relation != NAME_UNRELATED)
        return weigh_offset(name);
    enum name_weight weight = weigh_bits(name);
    bool is_turned = name->encoding == NAME_INVERTED || name->encoding == NAME_SWAPPED;
    bool is_round = name->block.start % ROUND_BYTES == 0;
    bool is_weak = name->is_short ||
                   (is_turned && (is_round || name->address - name->block.start >= GRANULE_BYTES));
    if (weight != NAME_SURE || !is_weak)
        return weight;
    return !is_round && surroundings_of(name->view, name->source) == SURROUNDINGS_ALIKE
               ? NAME_SURE
               : NAME_LIKELY;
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
