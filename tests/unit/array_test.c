/* The growable array, against a plain one, and the macros that must evaluate arguments once. */
#include "base/array.h"
#include "tests/unit/unit.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Its size is not a power of two. */
struct triple {
    int first, second, third;
};

struct triples ARRAY(struct triple);

START_TEST(pushed_items_survive_growth)
{
    struct triples array = {0};
    for (int i = 0; i < 100000; i++)
        ARRAY_PUSH(&array, (struct triple){i, -i, 7});
    ck_assert(!array.has_failed);
    int seen = 0, wrong = 0;
    ARRAY_EACH (item, &array)
        wrong += item->first != seen++ || item->second != -item->first;
    ck_assert_int_eq(seen, 100000);
    ck_assert_int_eq(wrong, 0);
    ARRAY_RELEASE(&array);
    ck_assert(!array.items && !array.count && !array.capacity);
}
END_TEST

START_TEST(splices_match_a_plain_array)
{
    enum { ROUNDS = 1000, MOST_ADDED = 9 };
    static int model[ROUNDS * MOST_ADDED];
    size_t count = 0;
    struct ARRAY(int) array = {0};
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        size_t index = (size_t)rand_r(&seed) % (count + 1);
        size_t removed = GENC_MIN((size_t)rand_r(&seed) % 4, count - index);
        size_t added = 1 + (size_t)rand_r(&seed) % MOST_ADDED;
        int source[MOST_ADDED] = {0};
        bool is_zeroed = round % 5 == 0;
        for (size_t i = 0; i < added && !is_zeroed; i++)
            source[i] = rand_r(&seed);
        memmove(model + index + added, model + index + removed,
                (count - index - removed) * sizeof *model);
        memcpy(model + index, source, added * sizeof *model);
        count += added - removed;

        ck_assert(ARRAY_SPLICE(&array, index, removed, is_zeroed ? NULL : source, added));
        ck_assert_uint_eq(array.count, count);
        ck_assert(memcmp(array.items, model, count * sizeof *model) == 0);
    }
}
END_TEST

START_TEST(resizing_zeroes_what_it_adds)
{
    struct byte_array text = {0};
    ck_assert(ARRAY_APPEND(&text, "abcdef", 6));
    ck_assert(ARRAY_RESIZE(&text, 2) && ARRAY_RESIZE(&text, 6));
    ck_assert_mem_eq(text.items, "ab\0\0\0\0", 6);
}
END_TEST

START_TEST(a_failure_changes_no_item_and_is_remembered)
{
    struct ARRAY(uint64_t) array = {0};
    ck_assert(ARRAY_PUSH(&array, 5));
    ck_assert(!ARRAY_RESERVE(&array, SIZE_MAX / 8 + 2));
    ck_assert(!ARRAY_APPEND(&array, NULL, SIZE_MAX));
    ck_assert(ARRAY_PUSH(&array, 6));
    ck_assert(array.has_failed && array.count == 2 && array.items[0] == 5);
    ARRAY_CLEAR(&array);
    ck_assert(!array.has_failed && !array.count && array.capacity);
}
END_TEST

START_TEST(arguments_are_evaluated_once)
{
    struct ARRAY(int) arrays[2] = {0};
    int which = 0, value = 0;
    ARRAY_PUSH(&arrays[which++], value++);
    ARRAY_RESIZE(&arrays[which++], 3);
    ck_assert(which == 2 && value == 1 && arrays[0].count == 1 && arrays[1].count == 3);

    int low = 1, high = 9;
    ck_assert_int_eq(GENC_MIN(low++, high++), 1);
    ck_assert_int_eq(GENC_MAX(low++, high++), 10);
    ck_assert_int_eq(GENC_CLAMP(50, low++, high++), 11);
    ck_assert(low == 4 && high == 12);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, pushed_items_survive_growth);
    tcase_add_test(tests, splices_match_a_plain_array);
    tcase_add_test(tests, resizing_zeroes_what_it_adds);
    tcase_add_test(tests, a_failure_changes_no_item_and_is_remembered);
    tcase_add_test(tests, arguments_are_evaluated_once);
}
