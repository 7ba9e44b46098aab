/* Allocation: plain, uncollectable, typed, batched, and of the program's own kinds. */
#include "tests/libgc/boehm.h"

#include <errno.h>

static void *volatile held;

START_TEST(base_and_size)
{
    GC_set_all_interior_pointers(_i);
    for (size_t size = 1; size < 4 * MIB; size += size / 3 + 1) {
        char *block = GC_malloc(size);
        ck_assert_uint_ge(GC_size(block), size + (size_t)_i);
        ck_assert_ptr_eq(GC_base(block + size - 1 + _i), block);
        ck_assert(GC_is_heap_ptr(block) && !block[0] && !block[size - 1]);
    }
    ck_assert_uint_eq(GC_size(GC_malloc(16)), _i ? 32 : 16);
    ck_assert_ptr_nonnull(GC_malloc(0));
    void *plain = malloc(100);
    ck_assert(!GC_base(plain) && !GC_base((void *)&held) && !GC_base(NULL));
    ck_assert(!GC_is_heap_ptr(plain));
    free(plain);
    ck_assert_uint_eq((uintptr_t)GC_memalign(256, 10) % 256, 0);
    void *rounded = GC_memalign(48, 10);
    ck_assert(!is_on_genc() || (rounded && (uintptr_t)rounded % 64 == 0));
    ck_assert_int_eq(GC_posix_memalign(&plain, 24, 10), EINVAL);
    ck_assert_str_eq(GC_strndup("abcdef", 3), "abc");
    ck_assert_ptr_null(GC_strdup(NULL));
}
END_TEST

START_TEST(realloc_keeps_bytes_and_kind)
{
    GC_set_all_interior_pointers(_i);
    for (int kind = 0; kind < 4; kind++) {
        size_t size = 16;
        char *block = memset(GC_generic_or_special_malloc(size, kind), 7, size);
        for (; size < MIB; size *= 2) {
            block = GC_realloc(GC_realloc(block, size + size / 2), 2 * size);
            ck_assert(block[0] == 7 && block[size - 1] == 7);
            ck_assert(kind == 0 || kind == 3 || (!block[size] && !block[2 * size - 1]));
            ck_assert_int_eq(GC_get_kind_and_size(block, NULL), kind);
            memset(block, 7, 2 * size);
        }
        ck_assert_ptr_null(GC_realloc(block, 0));
    }
    char *block = GC_realloc(memset(GC_malloc(100), 7, 100), 90);
    ck_assert_int_eq(((char *)GC_realloc(block, 100))[95], 0);
}
END_TEST

START_TEST(realloc_of_an_interior_pointer_stays_in_its_block)
{
    enum { COUNT = 64, BYTES = 100, OFFSET = 64 };
    char *blocks[COUNT], expected[BYTES];
    memset(expected, 7, BYTES);
    for (int i = 0; i < COUNT; i++)
        blocks[i] = memset(GC_malloc(BYTES), 7, BYTES);
    for (int i = 0; i < COUNT; i += 2) {
        size_t size = i % 4 ? BYTES : 4 * BYTES;
        char *resized = GC_realloc(blocks[i] + OFFSET, size);
        ck_assert_mem_eq(resized, expected, BYTES - OFFSET);
        ck_assert_ptr_null(memchr(resized + BYTES - OFFSET, 7, size - (BYTES - OFFSET)));
        memset(resized, 9, size);
    }
    for (int i = 1; i < COUNT; i += 2)
        ck_assert_mem_eq(blocks[i], expected, BYTES);
}
END_TEST

static APART void make_uncollectable(GC_word *hidden, int *deaths)
{
    for (size_t i = 0; i < MANY; i++) {
        void **block = GC_malloc_uncollectable(2 * sizeof *block);
        block[1] = counted(deaths, i);
        hidden[i] = GC_HIDE_POINTER(block);
        hidden[MANY + i] = GC_HIDE_POINTER(stamped(GC_malloc_atomic_uncollectable(BLOCK_BYTES), i));
    }
}

static APART void check_and_free(const GC_word *hidden)
{
    for (size_t i = 0; i < MANY; i++) {
        void **block = GC_REVEAL_POINTER(hidden[i]);
        ck_assert(has_stamp(block[1], i) && has_stamp(GC_REVEAL_POINTER(hidden[MANY + i]), i));
        GC_free(block);
    }
}

START_TEST(uncollectable_blocks_are_roots_until_freed)
{
    static int deaths;
    GC_word hidden[2 * MANY];
    make_uncollectable(hidden, &deaths);
    stress();
    ck_assert_int_eq(deaths, 0);
    check_and_free(hidden);
    collect();
    ck_assert_int_ge(deaths, MOST);
}
END_TEST

/* Even words are pointers, odd ones are not. */
static void assert_only_even_words_keep(void **words)
{
    static int kept_deaths, other_deaths;
    held = words;
    fill(words, 2, &kept_deaths);
    fill(words + 1, 2, &other_deaths);
    stress();
    assert_intact(words, 2, &kept_deaths);
    ck_assert_int_ge(other_deaths, MOST);
}

START_TEST(typed_with_a_long_bitmap)
{
    GC_word bits[2 * MANY / 64 + 1];
    memset(bits, 0x55, sizeof bits);
    assert_only_even_words_keep(
        GC_malloc_explicitly_typed(sizeof(void * [2 * MANY]), GC_make_descriptor(bits, 2 * MANY)));
}
END_TEST

START_TEST(typed_array)
{
    assert_only_even_words_keep(
        GC_calloc_explicitly_typed(MANY, sizeof(void *[2]), GC_make_descriptor(&(GC_word){1}, 2)));
}
END_TEST

START_TEST(a_typed_block_has_no_pointers_beyond_its_bitmap)
{
    static int deaths;
    void **words =
        GC_malloc_explicitly_typed(sizeof(void * [MANY + 1]), GC_make_descriptor(&(GC_word){1}, 1));
    held = words;
    fill(words + 1, 1, &deaths);
    collect();
    ck_assert_int_ge(deaths, MOST);
}
END_TEST

/* The second word points to an array in malloc memory, of which the even words are pointers. */
static struct GC_ms_entry *mark_outside(GC_word *block, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word count)
{
    void **words = (void **)block[1];
    for (size_t i = 0; words && i < count; i++)
        top = GC_MARK_AND_PUSH(words[2 * i], top, limit, NULL);
    return top;
}

static int outside_kind(size_t count)
{
    GC_INIT();
    return (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_outside), count), 0,
                            1);
}

static APART void **hold_outside(int kind)
{
    void **block = GC_generic_malloc(sizeof(void *[2]), kind);
    held = block;
    ck_assert_int_eq(GC_get_kind_and_size(block, NULL), kind);
    return block[1] = calloc(2 * MANY, sizeof(void *));
}

/* The block is old by the time that its outside memory changes, which no tracker sees. */
START_TEST(mark_procedure)
{
    static int kept_deaths, other_deaths;
    void **words = hold_outside(outside_kind(MANY));
    stress();
    stress();
    fill(words, 2, &kept_deaths);
    fill(words + 1, 2, &other_deaths);
    stress();
    assert_intact(words, 2, &kept_deaths);
    ck_assert_int_ge(other_deaths, MOST);
    held = NULL;
    collect();
    ck_assert_int_ge(kept_deaths, MOST);
}
END_TEST

START_TEST(a_long_chain_of_mark_procedures)
{
    static int deaths;
    int kind = outside_kind(1);
    held = counted(&deaths, 0);
    for (int i = 0; i < 100 * MANY; i++) {
        void **block = GC_generic_malloc(sizeof(void *[2]), kind);
        void **outside = malloc(sizeof *outside);
        *outside = held;
        block[1] = outside;
        held = block;
    }
    stress();
    ck_assert_int_eq(deaths, 0);
}
END_TEST

START_TEST(descriptors_in_kinds_and_types)
{
    static int deaths[3];
    static void **blocks[3][MANY];
    static GC_word type[] = {0, (GC_word)1 << 62 | GC_DS_BITMAP};
    GC_init_gcj_malloc(0, NULL);
    int whole = (int)GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
    for (size_t i = 0; i < MANY; i++) {
        blocks[0][i] = GC_generic_malloc(BLOCK_BYTES, whole);
        blocks[0][i][4] = counted(&deaths[0], i);
        blocks[1][i] = GC_gcj_malloc(BLOCK_BYTES, type);
        blocks[1][i][1] = counted(&deaths[1], i);
        blocks[1][i][2] = counted(&deaths[2], i);
    }
    stress();
    for (size_t i = 0; i < MANY; i++)
        ck_assert(has_stamp(blocks[0][i][4], i) && has_stamp(blocks[1][i][1], i));
    ck_assert(!deaths[0] && !deaths[1] && deaths[2] >= MOST);
}
END_TEST

START_TEST(lists_of_blocks)
{
    static void *lists[GC_TINY_FREELISTS];
    GC_set_all_interior_pointers(0);
    GC_INIT();
    size_t count = 0;
    for (void **block = GC_malloc_many(24); block; block = GC_NEXT(block), count++)
        ck_assert(GC_size(block) >= 24 && !block[1] && !block[2]);
    ck_assert_uint_ge(count, 1);

    void **pairs = NULL;
    for (size_t i = 1; i <= 1000 * MANY; i++)
        GC_CONS(pairs, i, pairs, lists);
    stress();
    for (size_t i = 1000 * MANY; i; i--, pairs = pairs[1])
        if (pairs[0] != (void *)i)
            ck_abort_msg("pair %zu is damaged", i);

    void *atomic = NULL;
    GC_generic_malloc_many(32, GC_I_PTRFREE, &atomic);
    ck_assert_int_eq(GC_get_kind_and_size(atomic, &count), GC_I_PTRFREE);
    ck_assert_uint_eq(count, 32);
}
END_TEST

static size_t refused_bytes;

static void *note_refusal(size_t bytes)
{
    refused_bytes = bytes;
    return NULL;
}

START_TEST(out_of_memory)
{
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_oom_fn(note_refusal);
    GC_set_max_heap_size(16 * MIB);
    static void *volatile plain;
    ck_assert_ptr_nonnull(plain = malloc(64 * MIB));
    churn(40 * MIB);
    ck_assert_uint_eq(refused_bytes, 0);
    size_t count = 0;
    for (void **block; (block = GC_malloc(4000)); held = block, count++)
        *block = held;
    ck_assert_uint_eq(refused_bytes, 4000);
    ck_assert(count > 2000 && count < 4200);
    volatile size_t too_many = SIZE_MAX / 8;
    ck_assert_ptr_null(GC_calloc_explicitly_typed(too_many, 16, 0));
}
END_TEST

START_TEST(statistics)
{
    GC_INIT();
    size_t heap_bytes = GC_get_heap_size();
    ck_assert(GC_expand_hp(8 * MIB));
    ck_assert_uint_ge(GC_get_heap_size(), heap_bytes + 8 * MIB);
    size_t total_bytes = GC_get_total_bytes();
    churn(20 * MIB);
    GC_word cycles = GC_get_gc_no();
    collect();
    struct GC_prof_stats_s stats;
    ck_assert_uint_eq(GC_get_prof_stats(&stats, sizeof stats), sizeof stats);
    ck_assert_uint_eq(stats.gc_no, cycles + 1);
    ck_assert_uint_lt(stats.bytes_allocd_since_gc, MIB);
    ck_assert_uint_le(stats.free_bytes_full, stats.heapsize_full);
    total_bytes = GC_get_total_bytes() - total_bytes;
    ck_assert(total_bytes >= 20 * MIB && total_bytes < 30 * MIB);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, base_and_size, 0, 2);
    tcase_add_loop_test(tests, realloc_keeps_bytes_and_kind, 0, 2);
    if (is_on_genc()) /* Boehm's overruns. */
        tcase_add_test(tests, realloc_of_an_interior_pointer_stays_in_its_block);
    tcase_add_test(tests, uncollectable_blocks_are_roots_until_freed);
    tcase_add_test(tests, typed_with_a_long_bitmap);
    tcase_add_test(tests, typed_array);
    tcase_add_test(tests, a_typed_block_has_no_pointers_beyond_its_bitmap);
    tcase_add_test(tests, mark_procedure);
    tcase_add_test(tests, a_long_chain_of_mark_procedures);
    tcase_add_test(tests, descriptors_in_kinds_and_types);
    tcase_add_test(tests, lists_of_blocks);
    tcase_add_test(tests, out_of_memory);
    tcase_add_test(tests, statistics);
}
