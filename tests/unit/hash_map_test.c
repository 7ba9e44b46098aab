#include "base/hash_map.h"
#include "tests/unit/unit.h"

#include <pthread.h>

enum { KEYS = 200000 };

static struct hash_map map;
static uint64_t published;

static bool is_odd(uint64_t value)
{
    return value % 2;
}

START_TEST(forgotten_keys_are_absent_until_put_again)
{
    ck_assert_uint_eq(hash_map_get(&map, 1), 0);
    for (uint32_t i = 0; i < 1000; i++)
        ck_assert(hash_map_put(&map, hash_map_pair(0, i), i + 1));
    hash_map_forget(&map, is_odd);
    ck_assert(hash_map_put(&map, hash_map_pair(0, 0), 1));
    for (uint32_t i = 0; i < 1000; i++)
        ck_assert_uint_eq(hash_map_get(&map, hash_map_pair(0, i)), i == 0 || i % 2 ? i + 1 : 0);
    hash_map_release(&map);
    ck_assert_uint_eq(hash_map_get(&map, hash_map_pair(0, 0)), 0);
}
END_TEST

static void *put_all(void *unused)
{
    for (uint64_t key = 1; key <= KEYS; key++) {
        hash_map_put(&map, key, ~key);
        __atomic_store_n(&published, key, __ATOMIC_RELEASE);
    }
    return unused;
}

START_TEST(a_reader_misses_nothing_while_the_table_grows)
{
    pthread_t writer;
    size_t wrong_count = 0;
    ck_assert_int_eq(pthread_create(&writer, NULL, put_all, NULL), 0);
    for (uint64_t key = 0; key < KEYS;) {
        key = __atomic_load_n(&published, __ATOMIC_ACQUIRE);
        wrong_count +=
            key && (hash_map_get(&map, key) != ~key || hash_map_get(&map, 1) != ~(uint64_t)1);
    }
    pthread_join(writer, NULL);
    ck_assert_uint_eq(wrong_count, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, forgotten_keys_are_absent_until_put_again);
    tcase_add_test(tests, a_reader_misses_nothing_while_the_table_grows);
}
