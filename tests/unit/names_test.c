/* The decoders behind each filter: every member of each family is found, wherever it lies. */
#include "base/sys.h"
#include "gc/collect/names/filter.h"
#include "gc/collect/names/names.h"
#include "gc/collect/names/surroundings.h"
#include "tests/unit/blocks.h"

#include <stdio.h>

enum { AREA_BYTES = 256, BLOCK_COUNT = 64, ADDRESS_BITS = 47, TEXT_BYTES = 32 };

static const char *const scanners[] = {"portable", "auto"};

static struct block blocks[BLOCK_COUNT];
static _Alignas(64) unsigned char area[AREA_BYTES];

struct finder {
    struct name_search search;
    struct block wanted;
    enum name_weight weight;
    size_t sure_count; /* of any block */
};

static void note(struct name_search *search, const struct name *name)
{
    struct finder *finder = (struct finder *)search;
    enum name_weight weight = name_weigh(name);
    finder->sure_count += weight == NAME_SURE;
    if (name->block.start == finder->wanted.start)
        finder->weight = GENC_MAX(finder->weight, weight);
}

static struct finder search_in(const void *bytes, size_t size, struct block wanted)
{
    struct finder finder = {.search.found = note, .wanted = wanted};
    names_search(&finder.search, &(struct view){(uintptr_t)bytes, bytes, size});
    return finder;
}

static void prepare(int scanner)
{
    start_heap();
    set_option("GENC_SCANNER", scanners[scanner]);
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        blocks[i] = new_block(16 + random_below((size_t)16 << i % 21), SITE_MALLOC);
    names_prepare();
}

static struct block any_block(void)
{
    return blocks[random_below(BLOCK_COUNT)];
}

/* Puts the name at each multiple of `step`: amid zeros, and as all there is of a view's either end.
 */
static void expect_found(struct block block, const void *name, size_t size, size_t step,
                         enum name_weight least, const char *title)
{
    for (size_t at = 0; at + size <= AREA_BYTES && at <= AREA_BYTES / 2; at += step) {
        memset(area, 0, sizeof area);
        memcpy(area + at, name, size);
        const struct range views[] = {{0, AREA_BYTES}, {at, AREA_BYTES}, {0, at + size}};
        for (size_t i = 0; i < GENC_COUNT(views); i++)
            if (search_in(area + views[i].start, range_bytes(views[i]), block).weight < least)
                ck_abort_msg("%s of %#lx, starting %#lx, at %zu in view %zu", title, block.start,
                             view_load(&(struct view){0, name, size}, 0, 8), at, i);
    }
}

/* A pointer, with or without a tag above it, is the marker's to find. */
static void expect_word(struct block block, uint64_t word, size_t step, enum name_weight least,
                        const char *title)
{
    if ((word << 16 >> 16) - block.start >= block.slot_bytes)
        expect_found(block, &word, sizeof word, step, least, title);
}

static uint64_t rotate_left(uint64_t word, unsigned count)
{
    return word << count | word >> (-count & 63);
}

START_TEST(every_rotation_is_found_with_any_tags)
{
    prepare(_i);
    for (unsigned count = 0; count < 64; count++)
        for (size_t round = 0; round < 8; round++) {
            struct block block = any_block();
            uint64_t tags = random_next() << ADDRESS_BITS | random_below(GRANULE_BYTES);
            uint64_t bare = rotate_left(block.start, count);
            expect_word(block, bare, 8, NAME_LIKELY, "a rotation");
            expect_word(block, ~bare, 8, NAME_LIKELY, "an inverted rotation");
            expect_word(block, rotate_left(block.start | tags, count), 8, NAME_POSSIBLE,
                        "a tagged rotation");
        }
}
END_TEST

START_TEST(every_shift_is_found_at_any_alignment_in_either_byte_order)
{
    prepare(_i);
    for (unsigned place = 0; place + ADDRESS_BITS - 4 <= 64; place++)
        for (size_t round = 0; round < 4; round++) {
            struct block block = any_block();
            uint64_t word = block.start >> 4 << place;
            uint64_t tag = random_below((size_t)1 << GENC_MIN(place, 4U));
            if (place % 8 != 4) /* or it is a pointer in a packed record */
                expect_word(block, word | tag, 1, NAME_POSSIBLE, "a shift");
            expect_word(block, __builtin_bswap64(word | tag), 1, NAME_POSSIBLE, "a swapped shift");
        }
}
END_TEST

START_TEST(the_common_forms_are_more_than_possible)
{
    prepare(_i);
    for (const struct block *block = blocks; block < blocks + BLOCK_COUNT; block++) {
        uint64_t address = block->start;
        expect_word(*block, address << 1 | 1, 8, NAME_SURE, "a fixnum");
        expect_found(*block, &(double){(double)address}, 8, 8, NAME_SURE, "a double");
        expect_word(*block, address | UINT64_MAX << ADDRESS_BITS, 8, NAME_SURE, "a NaN");
        expect_word(*block, -address, 8, NAME_LIKELY, "a negation");
        expect_word(*block, ~address, 8, NAME_LIKELY, "an inversion");
        expect_word(*block, __builtin_bswap64(address), 8, NAME_LIKELY, "a swap");
    }
}
END_TEST

START_TEST(two_parts_are_found_in_either_order)
{
    prepare(_i);
    for (unsigned low_bits = 15; low_bits <= 32; low_bits++)
        for (size_t distance = 1; distance <= 4; distance++)
            for (size_t is_upper_first = 0; is_upper_first < 2; is_upper_first++) {
                struct block block = any_block();
                uint32_t parts[5] = {0};
                parts[is_upper_first ? 0 : distance] = (uint32_t)(block.start >> low_bits);
                parts[is_upper_first ? distance : 0] =
                    (uint32_t)(block.start % ((uint64_t)1 << low_bits));
                if (low_bits < 32 || distance > 1 || is_upper_first)
                    expect_found(block, parts, 4 * (distance + 1), 4, NAME_POSSIBLE, "two parts");
            }
}
END_TEST

START_TEST(text_is_found_in_characters_of_any_width)
{
    prepare(_i);
    for (size_t width = 1; width <= 4; width *= 2)
        for (size_t round = 0; round < 4; round++) {
            struct block block = any_block();
            char texts[7][TEXT_BYTES];
            sprintf(texts[0], "%lx", block.start);
            sprintf(texts[1], "0x%lX,", block.start);
            sprintf(texts[2], "%016lx", block.start);
            sprintf(texts[3], "_%016lx_p", __builtin_bswap64(block.start));
            sprintf(texts[4], "%lu", block.start);
            sprintf(texts[5], "%020lu", block.start);
            sprintf(texts[6], "[%lu.0]", block.start);
            for (size_t form = 0; form < GENC_COUNT(texts); form++) {
                char wide[4 * TEXT_BYTES] = {0};
                size_t length = strlen(texts[form]);
                for (size_t i = 0; i < length; i++)
                    wide[i * width] = texts[form][i];
                expect_found(block, wide, length * width, width, NAME_SURE, texts[form]);
            }
        }
}
END_TEST

START_TEST(noise_names_nothing_for_sure)
{
    static uint64_t noise[MIB / sizeof(uint64_t)];
    prepare(_i);
    for (size_t round = 0; round < 8; round++) {
        for (size_t i = 0; i < GENC_COUNT(noise); i++)
            noise[i] = random_next();
        ck_assert_uint_eq(search_in(noise, sizeof noise, blocks[0]).sure_count, 0);
    }
}
END_TEST

/* Pointers, small integers, repeats, shifted addresses and noise. */
static uint64_t any_word(uint64_t before)
{
    uint64_t address = any_block().start;
    unsigned shift = (unsigned)random_below(64);
    const uint64_t words[] = {address,
                              address | random_next() << 48,
                              address << shift | address >> (-shift & 63),
                              ~address << shift % 16,
                              __builtin_bswap64(address),
                              address - any_block().start,
                              random_next() >> shift,
                              random_next() & 0x3f3f3f3f3f3f3f3f,
                              random_below(FILTER_TINY),
                              before,
                              before};
    return words[random_below(GENC_COUNT(words))];
}

static void expect_no_fewer_picks(const struct filter_version *version, const struct filter *filter)
{
    uint64_t input[FILTER_WORDS];
    size_t count = 1 + random_below(FILTER_WORDS);
    for (size_t i = 0; i < count; i++)
        input[i] = any_word(i ? input[i - 1] : 0);
    struct filter_words plain = {0};
    struct filter_words words = {0};
    const void *bytes = input;
    bool has_pointers = filter_portable.gather(filter, bytes, (uintptr_t)input, count, 0, &plain);
    ck_assert(version->gather(filter, bytes, (uintptr_t)input, count, 0, &words) == has_pointers);
    size_t found_count = 0;
    for (size_t i = 0; i < words.count; i++)
        found_count += words.places[i] == plain.places[found_count] &&
                       words.values[i] == plain.values[found_count];
    ck_assert_uint_eq(found_count, plain.count);

    memset(plain.values + plain.count, 0, FILTER_GROUP * sizeof *plain.values);
    memset(plain.places + plain.count, 0, FILTER_GROUP * sizeof *plain.places);
    const uint32_t centres[FILTER_CENTRES] = {0, 1 << 8, 1 << 16, 1 << 24};
    struct filter_picks least;
    struct filter_picks picks;
    filter_portable.pick(filter, &plain, centres, &least);
    version->pick(filter, &plain, centres, &picks);
    for (size_t group = 0; group * FILTER_GROUP < plain.count; group++) {
        ck_assert_uint_eq(least.pairs[group] & ~picks.pairs[group], 0);
        ck_assert_uint_eq(least.small[group] & ~picks.small[group], 0);
        ck_assert_uint_eq(least.aligned[group] & ~picks.aligned[group], 0);
        ck_assert_uint_eq(least.others[group] & ~picks.others[group], 0);
        ck_assert_uint_eq(least.near[group] & ~picks.near[group], 0);
    }
}

START_TEST(every_vector_filter_picks_what_the_portable_one_does)
{
    static struct filter filter;
    prepare(0);
    filter_build(&filter, heap_range());
    for (size_t rank = 0; filter_for_cpu(rank); rank++)
        for (size_t round = 0; round < 500; round++)
            expect_no_fewer_picks(filter_for_cpu(rank), &filter);
}
END_TEST

static bool refuse_reads(long number, const long arguments[6])
{
    (void)arguments;
    return number == SYS_process_vm_readv;
}

static void read_first_word(void *block)
{
    uint64_t word = 0;
    surroundings_read(*(struct block *)block, 0, sizeof word, &word);
}

/* Beside a running thread, a large block is read through the kernel. */
START_TEST(a_block_that_cannot_be_read_is_reported_once)
{
    start_heap();
    start_idle_thread();
    struct block block = new_block(MIB, SITE_MALLOC);
    while_running(read_first_word, &block);
    ck_assert(!surroundings_take_failure());
    sys_veto = refuse_reads;
    while_running(read_first_word, &block);
    ck_assert(surroundings_take_failure());
    ck_assert(!surroundings_take_failure());
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_block_that_cannot_be_read_is_reported_once);
    tcase_add_test(tests, every_vector_filter_picks_what_the_portable_one_does);
    const TTest *const all[] = {
        every_rotation_is_found_with_any_tags,
        every_shift_is_found_at_any_alignment_in_either_byte_order,
        the_common_forms_are_more_than_possible,
        two_parts_are_found_in_either_order,
        text_is_found_in_characters_of_any_width,
        noise_names_nothing_for_sure,
    };
    for (size_t i = 0; i < GENC_COUNT(all); i++)
        tcase_add_loop_test(tests, all[i], 0, GENC_COUNT(scanners));
}
