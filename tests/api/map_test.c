/* Weak-keyed maps. */
#include "tests/api/api.h"

static genc_map *volatile map;
static root keys[1000];
static genc_ref *weak;

/* The value points back to its key. */
static APART void put(size_t index, uint64_t id)
{
    if (!keys[index])
        keys[index] = index % 2 ? malloc(SMALL_BYTES) : genc_malloc(SMALL_BYTES);
    void **value = stamped(genc_malloc(SMALL_BYTES), id);
    value[1] = keys[index];
    ck_assert_int_eq(genc_map_put(map, keys[index], value), 0);
    weak = genc_weak_new(value, NULL);
}

static APART void assert_value(size_t index, uint64_t id)
{
    ck_assert(has_stamp(genc_map_get(map, keys[index]), id));
}

static APART void map_create(void)
{
    map = genc_map_new();
}

START_TEST(values_do_not_keep_their_keys)
{
    map_create();
    for (size_t i = 0; i < COUNT(keys); i++)
        put(i, i);
    for (size_t i = 0; i < COUNT(keys); i++)
        keys[i] = i % 3 ? NULL : keys[i];
    collect();
    churn(4 * MIB, SMALL_BYTES);
    ck_assert_uint_eq(genc_map_count(map), (COUNT(keys) + 2) / 3);
    for (size_t i = 0; i < COUNT(keys); i += 3)
        assert_value(i, i);
}
END_TEST

START_TEST(an_old_entry_keeps_a_young_replacement)
{
    map_create();
    put(0, 1);
    genc_ref *first = weak;
    tenure();
    put(0, 2);
    collect_minor();
    ck_assert(!is_cleared(weak));
    collect();
    ck_assert(is_cleared(first));
    assert_value(0, 2);
    ck_assert_uint_eq(genc_map_count(map), 1);
}
END_TEST

static APART void end_entry(int way)
{
    if (way == 0) {
        ck_assert_int_eq(genc_map_remove(map, keys[0]), 0);
        ASSERT_FAILS(genc_map_remove(map, keys[0]), -1, ENOENT);
    } else if (way == 1) {
        free(keys[0]);
    } else {
        map = genc_map_new();
    }
    ASSERT_FAILS(genc_map_get(map, keys[0]), NULL, ENOENT);
    ck_assert_uint_eq(genc_map_count(map), 0);
}

START_TEST(a_value_goes_with_its_entry_key_or_map)
{
    map_create();
    put(0, 1);
    end_entry(_i);
    collect();
    ck_assert(is_cleared(weak));
}
END_TEST

START_TEST(one_key_may_be_in_many_maps)
{
    static genc_map *maps[SOME];
    keys[0] = genc_malloc(SMALL_BYTES);
    for (size_t i = 0; i < SOME; i++) {
        maps[i] = genc_map_new();
        ck_assert_int_eq(genc_map_put(maps[i], keys[0], &maps[i]), 0);
    }
    collect();
    for (size_t i = 0; i < SOME; i++)
        ck_assert_ptr_eq(genc_map_get(maps[i], keys[0]), &maps[i]);
}
END_TEST

enum { CHAIN_LENGTH = 200000 };

/* Each value is the next key. Entries are made in a scattered order, so that any fixed order of
 * passes over them would take quadratic time. */
static APART void make_chain(void)
{
    void **links = genc_malloc((CHAIN_LENGTH + 1) * sizeof *links);
    for (size_t i = 0; i <= CHAIN_LENGTH; i++)
        links[i] = genc_malloc(8);
    for (size_t step = 0; step < CHAIN_LENGTH; step++) {
        size_t i = step * 77773 % CHAIN_LENGTH;
        genc_map_put(map, links[i], links[i + 1]);
    }
    keys[0] = links[0];
    free(links);
}

START_TEST(a_long_chain_of_entries_lives_and_dies_whole)
{
    map_create();
    make_chain();
    collect();
    ck_assert_uint_eq(genc_map_count(map), CHAIN_LENGTH);
    keys[0] = NULL;
    collect();
    ck_assert_uint_eq(genc_map_count(map), 0);
}
END_TEST

static APART void keep_only_by_rule(void *key)
{
    genc_map_put(map, key, malloc(SMALL_BYTES));
    genc_finalize(key, count_run, calloc(1, SMALL_BYTES));
}

START_TEST(values_and_finalizer_data_are_not_leaks_in_the_middle_of_a_cycle)
{
    static root key, list;
    genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL);
    map = genc_map_new();
    keep_only_by_rule(key = genc_malloc(SMALL_BYTES));
    for (size_t i = 0; i < 50000; i++) {
        void **node = genc_malloc(SMALL_BYTES);
        *node = list;
        list = node;
    }
    collect();
    long lost = genc_leaks_check();
    genc_option_set("GENC_CYCLES", "sliced");
    genc_option_set("GENC_COLLECT_EVERY", "4K");
    for (int step = 0; step < 10; step++) {
        churn(4096, 512);
        wipe();
        ck_assert_int_le(genc_leaks_check(), lost);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, values_and_finalizer_data_are_not_leaks_in_the_middle_of_a_cycle);
    tcase_add_test(tests, values_do_not_keep_their_keys);
    tcase_add_test(tests, an_old_entry_keeps_a_young_replacement);
    tcase_add_loop_test(tests, a_value_goes_with_its_entry_key_or_map, 0, 3);
    tcase_add_test(tests, one_key_may_be_in_many_maps);
    tcase_add_test(tests, a_long_chain_of_entries_lives_and_dies_whole);
}
