/* Allocation, layouts, roots, outside memory, and the questions and controls. */
#include "tests/api/api.h"

#include <sys/mman.h>

static root held;
static genc_ref *refs[4000];

static bool is_zero(const char *bytes, size_t size)
{
    return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

static void *allocate_words(size_t size)
{
    return genc_malloc_array(genc_layout_new(8, (size_t[]){0}, 1), (size + 7) / 8);
}

static allocator *const zeroing_allocators[] = {genc_malloc, allocate_words};

START_TEST(blocks_are_zeroed_and_aligned_even_when_reused)
{
    for (size_t size = 0; size < 4 * MIB; size += 1 + size / 16) {
        for (int round = 0; round < 3; round++) {
            char *block = zeroing_allocators[_i](size);
            ck_assert(genc_size(block) >= size && (uintptr_t)block % 16 == 0);
            ck_assert(is_zero(block, genc_size(block)));
            ck_assert(genc_base(block + size / 2) == block && genc_base(block + size) == block);
            held = memset(block, 0xee, genc_size(block));
            free(held);
        }
    }
}
END_TEST

START_TEST(realloc_keeps_contents_and_zeroes_growth)
{
    uint64_t seed = 1;
    size_t size = 8;
    char *block = memset(zeroing_allocators[_i](size), 0xee, size);
    for (int round = 0; round < 500; round++) {
        size_t old_size = size;
        size = (size_t)8 * random_below(&seed, (size_t)2 << random_below(&seed, 17));
        block = genc_realloc(block, size);
        size_t kept = size < old_size ? size : old_size;
        ck_assert(block && !memchr(block, 0, kept) && is_zero(block + kept, size - kept));
        memset(block, 0xee, size);
    }
    ck_assert(is_zero(genc_realloc(NULL, SMALL_BYTES), SMALL_BYTES));
}
END_TEST

START_TEST(strings_are_copied)
{
    ck_assert_str_eq(genc_strdup("naïve"), "naïve");
    ck_assert_str_eq(genc_strndup("abc", SIZE_MAX), "abc");
    ck_assert_str_eq(genc_strndup((char[]){'a', 'b', 'c'}, 2), "ab");
}
END_TEST

/* Stores a new block in each of `count` words, with refs[i] watching word i. */
static APART void plant(void **words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        words[i] = genc_malloc(SMALL_BYTES);
        refs[i] = genc_weak_new(words[i], NULL);
    }
}

START_TEST(atomic_blocks_keep_nothing_even_after_realloc)
{
    held = genc_realloc(genc_malloc_atomic(8), _i ? MIB : 8);
    plant(held, 1);
    collect();
    ck_assert(is_cleared(refs[0]));
}
END_TEST

static const struct shape {
    size_t words, elements;
} shapes[] = {{4, 1}, {5, 3}, {3, 1300}, {64, 2}, {65, 7}, {700, 5}};

static bool is_pointer_word(const struct shape *shape, size_t word)
{
    return word % shape->words % 3 == 1;
}

static APART void make_typed(const struct shape *shape, bool by_realloc)
{
    size_t offsets[COUNT(refs)];
    size_t count = 0;
    for (size_t word = shape->words; word--;)
        if (is_pointer_word(shape, word))
            offsets[count++] = word * 8;
    const genc_layout *layout = genc_layout_new(shape->words * 8, offsets, count);
    ck_assert_ptr_eq(genc_layout_new(shape->words * 8, offsets, count), layout);
    held = by_realloc ? genc_realloc(genc_malloc_typed(layout), shape->words * shape->elements * 8)
                      : genc_malloc_array(layout, shape->elements);
}

START_TEST(only_the_named_fields_are_scanned)
{
    const struct shape *shape = &shapes[_i / 2];
    size_t words = shape->words * shape->elements;
    make_typed(shape, _i % 2);
    for (int is_old = 0; is_old < 2; is_old++) {
        plant(held, words);
        collect_minor();
        for (size_t i = 0; i < words; i++)
            ck_assert(!is_pointer_word(shape, i) || !is_cleared(refs[i]));
        collect();
        for (size_t i = 0; i < words; i++)
            ck_assert_int_eq(!is_cleared(refs[i]), is_pointer_word(shape, i));
        tenure();
    }
}
END_TEST

START_TEST(plain_realloc_keeps_a_layout)
{
    make_typed(&shapes[0], false);
    held = realloc(held, MIB);
    plant(held, 2);
    collect();
    ck_assert(is_cleared(refs[0]) && !is_cleared(refs[1]));
}
END_TEST

START_TEST(roots_can_be_excluded_and_added)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(genc_roots_exclude(page, 4096), 0);
    ck_assert_int_eq(genc_roots_add(page + 1, 8), 0);
    plant(page, 2);
    collect();
    ck_assert(is_cleared(refs[0]) && !is_cleared(refs[1]));

    ASSERT_FAILS(genc_roots_remove(page, 8), -1, ENOENT);
    ck_assert_int_eq(genc_roots_remove(page + 1, 8), 0);
    collect();
    ck_assert(is_cleared(refs[1]));

    ck_assert_int_eq(genc_roots_include(page, 4096), 0);
    plant(page, 1);
    collect();
    ck_assert(!is_cleared(refs[0]));
}
END_TEST

static APART void add_atomic_root(void)
{
    void **block = genc_malloc_atomic(8);
    ck_assert_int_eq(genc_roots_add(block, 8), 0);
    plant(block, 1);
    refs[1] = genc_weak_new(block, NULL);
}

START_TEST(an_atomic_block_can_be_a_root)
{
    add_atomic_root();
    collect_minor();
    collect();
    ck_assert(!is_cleared(refs[0]) && !is_cleared(refs[1]));
}
END_TEST

static APART uint64_t own_outside(size_t count, size_t bytes)
{
    uint64_t peak_bytes = 0;
    while (count--) {
        ck_assert_int_eq(genc_set_outside_size(genc_malloc(8), bytes), 0);
        uint64_t now_bytes = genc_counter_get(GENC_OUTSIDE_BYTES);
        peak_bytes = now_bytes > peak_bytes ? now_bytes : peak_bytes;
    }
    return peak_bytes;
}

START_TEST(outside_memory_drives_collection)
{
    held = malloc(8);
    genc_set_outside_size(held, 3 * MIB);
    genc_set_outside_size(held, 2 * MIB);
    ck_assert_uint_eq(genc_counter_get(GENC_OUTSIDE_BYTES), 2 * MIB);
    ck_assert_uint_lt(own_outside(2000, MIB), 256 * MIB);
    collect();
    ck_assert_uint_eq(genc_counter_get(GENC_OUTSIDE_BYTES), 2 * MIB);
    free(held);
    ck_assert_uint_eq(genc_counter_get(GENC_OUTSIDE_BYTES), 0);
}
END_TEST

START_TEST(blocks_age_and_are_promoted)
{
    ck_assert_int_eq(genc_option_set("GENC_TENURE_AGE", "3"), 0);
    held = genc_malloc(SMALL_BYTES);
    for (int age = 0; age < 3; age++) {
        ck_assert_int_eq(genc_age(held), age);
        ck_assert_int_eq(genc_generation_of(held), age ? GENC_SURVIVOR : GENC_EDEN);
        genc_collect_minor();
    }
    ck_assert_int_eq(genc_generation_of(held), GENC_OLD);
    ck_assert_int_ge(genc_age(held), 3);
}
END_TEST

START_TEST(pauses_nest)
{
    genc_pause();
    genc_pause();
    ck_assert_int_eq(genc_resume(), 0);
    uint64_t cycles = cycle_count();
    churn(128 * MIB, 4000);
    genc_collect();
    ck_assert_uint_eq(cycle_count(), cycles);
    ck_assert_int_eq(genc_resume(), 0);
    ASSERT_FAILS(genc_resume(), -1, EINVAL);
    genc_collect();
    ck_assert_uint_gt(cycle_count(), cycles);
}
END_TEST

START_TEST(counters_follow_the_heap)
{
    held = genc_malloc(8 * MIB);
    churn(2 * MIB, SMALL_BYTES);
    genc_collect_minor();
    collect();
    ck_assert_uint_ge(genc_counter_get(GENC_MINOR_CYCLES), 1);
    ck_assert_uint_ge(genc_counter_get(GENC_FULL_CYCLES), 1);
    ck_assert_uint_ge(genc_counter_get(GENC_RECLAIMED_BYTES), 2 * MIB);
    ck_assert_uint_eq(genc_counter_get(GENC_LIVE_BYTES) / MIB, 8);
    ck_assert_uint_ge(genc_counter_get(GENC_HEAP_BYTES), 8 * MIB);
    ck_assert_uint_gt(genc_counter_get(GENC_PAUSE_MAX_NS), 0);
    ck_assert_uint_gt(genc_counter_get(GENC_PAUSE_TOTAL_NS), genc_counter_get(GENC_PAUSE_MAX_NS));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, blocks_are_zeroed_and_aligned_even_when_reused, 0, 2);
    tcase_add_loop_test(tests, realloc_keeps_contents_and_zeroes_growth, 0, 2);
    tcase_add_test(tests, strings_are_copied);
    tcase_add_loop_test(tests, atomic_blocks_keep_nothing_even_after_realloc, 0, 2);
    tcase_add_loop_test(tests, only_the_named_fields_are_scanned, 0, 2 * COUNT(shapes));
    tcase_add_test(tests, plain_realloc_keeps_a_layout);
    tcase_add_test(tests, roots_can_be_excluded_and_added);
    tcase_add_test(tests, an_atomic_block_can_be_a_root);
    tcase_add_test(tests, outside_memory_drives_collection);
    tcase_add_test(tests, blocks_age_and_are_promoted);
    tcase_add_test(tests, pauses_nest);
    tcase_add_test(tests, counters_follow_the_heap);
}
