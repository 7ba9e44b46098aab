/* Wrong arguments give an error and harm nothing. */
#include "tests/api/api.h"

#include <sys/mman.h>

#define INVALID(call, failure) ASSERT_FAILS(call, failure, EINVAL)

enum { NOTHING, GLOBAL, LOW, UNREADABLE, FREED, BEYOND_HEAP, INTERIOR, PLAIN_BLOCK };

static root held;
static int runs;

static APART void *wrong_pointer(int kind)
{
    static uint64_t global[8];
    held = genc_malloc(2000);
    switch (kind) {
    case NOTHING:
        return NULL;
    case GLOBAL:
        return global;
    case LOW:
        return (void *)16;
    case UNREADABLE:
        return mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    case FREED:
        free(held);
        return held;
    case BEYOND_HEAP:
        return (char *)held + 4096 * MIB;
    case INTERIOR:
        return (char *)held + 16;
    default:
        return held;
    }
}

START_TEST(what_is_not_a_block_is_refused)
{
    genc_map *map = genc_map_new();
    void *wrong = wrong_pointer(_i);
    INVALID(genc_soft_new(wrong, NULL), NULL);
    INVALID(genc_weak_new(wrong, NULL), NULL);
    INVALID(genc_phantom_new(wrong, NULL), NULL);
    INVALID(genc_handle_new(wrong), NULL);
    INVALID(genc_finalize(wrong, count_run, &runs), -1);
    INVALID(genc_set_outside_size(wrong, 1), -1);
    INVALID(genc_map_put(map, wrong, NULL), -1);
    if (_i != NOTHING)
        INVALID(genc_realloc(wrong, 1), NULL);
    if (_i != INTERIOR) {
        INVALID(genc_base(wrong), NULL);
        INVALID(genc_size(wrong), 0);
        INVALID(genc_age(wrong), -1);
        INVALID(genc_generation_of(wrong), -1);
    }
    collect();
    ck_assert_uint_eq(genc_map_count(map), 0);
}
END_TEST

static void assert_not_a_ref(void *wrong)
{
    INVALID(genc_ref_get(wrong), NULL);
    INVALID(genc_ref_clear(wrong), -1);
    INVALID(genc_ref_data(wrong), NULL);
    INVALID(genc_ref_set_data(wrong, NULL), -1);
}

static void assert_no_other_object(void *wrong)
{
    void *block = genc_malloc(8);
    INVALID(genc_queue_poll(wrong), NULL);
    INVALID(genc_queue_wait(wrong, -1), NULL);
    INVALID(genc_queue_fd(wrong), -1);
    INVALID(genc_map_put(wrong, block, NULL), -1);
    INVALID(genc_map_get(wrong, block), NULL);
    INVALID(genc_map_remove(wrong, block), -1);
    INVALID(genc_map_count(wrong), 0);
    INVALID(genc_handle_get(wrong), NULL);
    INVALID(genc_malloc_typed(wrong), NULL);
    INVALID(genc_malloc_array(wrong, 2), NULL);
    if (wrong)
        INVALID(genc_weak_new(block, wrong), NULL);
}

START_TEST(what_is_not_the_right_object_is_refused)
{
    void *wrong = wrong_pointer(_i);
    assert_not_a_ref(wrong);
    assert_no_other_object(wrong);
}
END_TEST

START_TEST(one_kind_of_object_is_not_another)
{
    held = genc_malloc(8);
    assert_no_other_object(genc_weak_new(held, NULL));
    assert_not_a_ref(genc_queue_new());
    assert_not_a_ref(genc_map_new());
    assert_not_a_ref(genc_handle_new(held));
    assert_not_a_ref(genc_malloc_typed(genc_layout_new(24, NULL, 0)));
}
END_TEST

START_TEST(freeing_or_resizing_an_object_is_ignored)
{
    held = genc_malloc(8);
    root queue = genc_queue_new();
    root objects[] = {genc_weak_new(held, queue), queue, genc_map_new(), genc_handle_new(held)};
    for (size_t i = 0; i < COUNT(objects); i++) {
        free(objects[i]);
        INVALID(genc_realloc(objects[i], 4000), NULL);
        ck_assert_ptr_ne(realloc(objects[i], 4000), objects[i]);
    }
    collect();
    ck_assert_ptr_eq(genc_ref_get(objects[0]), held);
    ck_assert_ptr_eq(genc_handle_get(objects[3]), held);
    free(held);
    ck_assert_ptr_eq(genc_queue_poll(queue), objects[0]);
}
END_TEST

START_TEST(bad_layouts_are_refused)
{
    INVALID(genc_layout_new(0, NULL, 0), NULL);
    INVALID(genc_layout_new(16, NULL, 1), NULL);
    INVALID(genc_layout_new(16, (size_t[]){4}, 1), NULL);
    INVALID(genc_layout_new(16, (size_t[]){16}, 1), NULL);
    INVALID(genc_layout_new(16, (size_t[]){SIZE_MAX - 7}, 1), NULL);
    INVALID(genc_layout_new(20, (size_t[]){0}, 1), NULL);
    INVALID(genc_layout_new(SIZE_MAX - 7, (size_t[]){0}, 1), NULL);
    const genc_layout *layout = genc_layout_new(16, (size_t[]){8, 8}, 2);
    ck_assert_ptr_eq(layout, genc_layout_new(16, (size_t[]){8}, 1));
    INVALID(genc_malloc_typed((const genc_layout *)((const char *)layout + 1)), NULL);
}
END_TEST

START_TEST(impossible_sizes_are_refused)
{
    const genc_layout *layout = genc_layout_new(16, (size_t[]){8}, 1);
    void *typed = stamped(genc_malloc_typed(layout), 1);
    held = stamped(genc_malloc(8), 1);
    for (size_t less = 0; less < 40; less += 3) {
        ASSERT_FAILS(genc_malloc(SIZE_MAX - less), NULL, ENOMEM);
        ASSERT_FAILS(genc_malloc_atomic(SIZE_MAX - less), NULL, ENOMEM);
        ASSERT_FAILS(genc_malloc_array(layout, SIZE_MAX / 16 + 2 - less), NULL, ENOMEM);
        ASSERT_FAILS(genc_realloc(held, SIZE_MAX - less), NULL, ENOMEM);
        ASSERT_FAILS(genc_realloc(typed, SIZE_MAX - less), NULL, ENOMEM);
    }
    ck_assert(has_stamp(held, 1) && has_stamp(typed, 1));
    INVALID(genc_set_outside_size(held, SIZE_MAX), -1);
}
END_TEST

START_TEST(bad_settings_are_refused)
{
    INVALID(genc_strdup(NULL), NULL);
    INVALID(genc_strndup(NULL, 1), NULL);
    INVALID(genc_option_set("GENC_NO_SUCH_OPTION", "1"), -1);
    INVALID(genc_option_set("GENC_MAX_HEAP", "lots"), -1);
    INVALID(genc_option_set("GENC_MAX_HEAP", NULL), -1);
    INVALID(genc_option_set(NULL, "1"), -1);
    INVALID(genc_counter_get((enum genc_counter)1000), 0);
    INVALID(genc_finalizers_set_mode((enum genc_finalizer_mode)7), -1);
    INVALID(genc_roots_add(NULL, 8), -1);
    INVALID(genc_roots_add(&runs, SIZE_MAX), -1);
    INVALID(genc_roots_exclude(&runs, SIZE_MAX), -1);
    INVALID(genc_roots_exclude(genc_malloc(8), 8), -1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, what_is_not_a_block_is_refused, NOTHING, INTERIOR + 1);
    tcase_add_loop_test(tests, what_is_not_the_right_object_is_refused, NOTHING, PLAIN_BLOCK + 1);
    tcase_add_test(tests, one_kind_of_object_is_not_another);
    tcase_add_test(tests, freeing_or_resizing_an_object_is_ignored);
    tcase_add_test(tests, bad_layouts_are_refused);
    tcase_add_test(tests, impossible_sizes_are_refused);
    tcase_add_test(tests, bad_settings_are_refused);
}
