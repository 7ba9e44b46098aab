/* Protection spreads over a quiet old space, and stays away from one that keeps being written. */
#include "gc/collect/policy/track.h"
#include "tests/unit/unit.h"

enum { UNITS = 256 * UNITS_PER_HUGE_PAGE };

static struct unit_heat heat[UNITS];
static struct track_trial trial;
static size_t fault_count;

/* The program writes the first `hot_units`, and a cycle follows. Returns how many are protected. */
static size_t cycle(size_t hot_units, uint32_t mostly_old, bool always)
{
    for (size_t unit = 0; unit < hot_units; unit++) {
        fault_count += heat[unit].is_protected;
        track_note_written(&trial, &heat[unit]);
    }
    track_review(&trial);
    size_t count = 0;
    for (size_t first = 0; first < UNITS; first += UNITS_PER_HUGE_PAGE) {
        struct track_run run = {&heat[first], UNITS_PER_HUGE_PAGE, mostly_old, true};
        if (!heat[first].is_protected)
            track_choose(&trial, &run, always);
        for (size_t i = 0; i < UNITS_PER_HUGE_PAGE; i++)
            count += heat[first + i].is_protected;
    }
    return count;
}

START_TEST(a_quiet_old_space_is_protected_within_three_cycles)
{
    ck_assert_uint_lt(cycle(0, UINT32_MAX, false), UNITS / 100);
    cycle(0, UINT32_MAX, false);
    ck_assert_uint_eq(cycle(0, UINT32_MAX, false), UNITS);
}

START_TEST(a_busy_old_space_costs_few_faults)
{
    enum { CYCLES = 1000 };
    for (int i = 0; i < CYCLES; i++)
        cycle(UNITS, UINT32_MAX, false);
    ck_assert_uint_le(fault_count, CYCLES * UNITS / 100);
}

START_TEST(a_hot_part_does_not_keep_the_rest_unprotected)
{
    size_t count = 0;
    for (int i = 0; i < 100; i++)
        count = cycle(UNITS / 32, UINT32_MAX, false);
    ck_assert_uint_ge(count, UNITS - UNITS / 32);
}

START_TEST(pages_that_fall_quiet_are_protected_again)
{
    size_t count = 0;
    for (int i = 0; i < 500; i++)
        count = cycle(i < 300 ? UNITS : 0, UINT32_MAX, false);
    ck_assert_uint_eq(count, UNITS);
}

START_TEST(a_huge_page_is_split_only_after_a_wait)
{
    ck_assert_uint_eq(cycle(0, 0xffff, false), 0);
    size_t count = 0;
    for (int i = 0; i < 10; i++)
        count = cycle(0, 0xffff, false);
    ck_assert_uint_eq(count, UNITS / 2);
}

START_TEST(the_option_protects_every_old_unit_at_once)
{
    ck_assert_uint_eq(cycle(UNITS, 0xffff, true), UNITS / 2);
    ck_assert_uint_eq(cycle(UNITS, 0xffff, true), UNITS / 2);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_quiet_old_space_is_protected_within_three_cycles);
    tcase_add_test(tests, a_busy_old_space_costs_few_faults);
    tcase_add_test(tests, a_hot_part_does_not_keep_the_rest_unprotected);
    tcase_add_test(tests, pages_that_fall_quiet_are_protected_again);
    tcase_add_test(tests, a_huge_page_is_split_only_after_a_wait);
    tcase_add_test(tests, the_option_protects_every_old_unit_at_once);
}
