/* What kind of cycle simulated programs get. */
#include "tests/policy/simulation.h"
#include "tests/unit/unit.h"

/* A program that has built a heap, and is known to leak. */
static struct simulation leaking_beside(size_t live_mib)
{
    struct simulation model = simulation_new();
    simulation_run(&model, (struct stretch){.bytes = live_mib * MIB});
    simulation_run(&model, (struct stretch){.bytes = 4 * live_mib * MIB, .lost_percent = 100});
    return model;
}

START_TEST(growth_gets_full_untracked_cycles_that_promote_at_once)
{
    struct simulation model = simulation_new();
    ck_assert_uint_eq(simulation_run(&model, (struct stretch){.bytes = 200 * MIB}).minor_cycles, 0);
    ck_assert(!model.last_plan.track && !plan_keeps_tracker(&model.history, false));
    ck_assert_uint_eq(model.last_plan.tenure_age, 1);
}

START_TEST(a_leak_of_young_blocks_gets_tracked_minor_cycles)
{
    struct simulation model = leaking_beside(100);
    struct figures seen =
        simulation_run(&model, (struct stretch){.bytes = 1000 * MIB, .lost_percent = 100});
    ck_assert_uint_eq(seen.full_cycles, 0);
    ck_assert(model.last_plan.track && model.last_plan.eden_is_small);
    ck_assert_uint_ge(model.last_plan.expected_bytes, NURSERY_BYTES - MIB);
}

START_TEST(a_leak_of_old_blocks_is_bounded_by_full_cycles)
{
    struct simulation model = leaking_beside(400);
    struct figures seen = simulation_run(
        &model, (struct stretch){.bytes = 8000 * MIB, .lost_percent = 50, .replaces_old = true});
    ck_assert_uint_gt(seen.minor_cycles, seen.full_cycles);
    ck_assert_uint_le(seen.peak_bytes, 2 * 400 * MIB);
}

START_TEST(old_blocks_that_die_without_promotions_are_found_in_the_end)
{
    struct simulation model = leaking_beside(100);
    model.dead_old_bytes = model.old_bytes;
    model.old_bytes = 0;
    simulation_run(&model, (struct stretch){.bytes = 40000 * MIB, .lost_percent = 100});
    ck_assert_uint_eq(model.dead_old_bytes, 0);
}

START_TEST(in_place_of_boehm_a_small_old_space_is_collected_too)
{
    struct simulation model = simulation_new();
    struct stretch garbage = {.bytes = 1000 * MIB, .lost_percent = 100};
    model.replaces_boehm = true;
    model.young_bytes = 100 * KIB;
    simulation_run(&model, garbage);
    model.dead_old_bytes = model.old_bytes;
    model.old_bytes = 0;
    simulation_run(&model, garbage);
    ck_assert_uint_eq(model.dead_old_bytes, 0);
}

START_TEST(minor_cycles_that_save_nothing_give_way_until_they_do)
{
    struct simulation model = leaking_beside(100);
    struct stretch leak = {.bytes = 8000 * MIB, .lost_percent = 100};
    model.old_is_written = true;
    struct figures seen = simulation_run(&model, leak);
    ck_assert_uint_gt(seen.full_cycles, 8 * seen.minor_cycles);
    model.old_is_written = false;
    simulation_run(&model, leak);
    ck_assert(!model.last_plan.full);
}

START_TEST(only_large_heaps_are_sliced)
{
    struct simulation model = simulation_new();
    ck_assert_uint_eq(simulation_run(&model, (struct stretch){.bytes = 40 * MIB}).sliced_cycles, 0);
    simulation_run(&model, (struct stretch){.bytes = 1000 * MIB});
    ck_assert(model.last_plan.may_slice);
}

START_TEST(a_limit_lowers_the_budget)
{
    struct simulation model = simulation_new();
    model.limit_bytes = 64 * MIB;
    simulation_run(&model, (struct stretch){.bytes = 100 * MIB, .lost_percent = 100});
    ck_assert_uint_eq(model.last_plan.budget_bytes, 16 * MIB);
}

START_TEST(the_options_choose_the_kind)
{
    struct simulation model = leaking_beside(10);
    model.options.cycles = CYCLES_FULL;
    struct stretch leak = {.bytes = 100 * MIB, .lost_percent = 100};
    ck_assert_uint_eq(simulation_run(&model, leak).minor_cycles, 0);
    ck_assert(!model.last_plan.track);

    model = simulation_new();
    model.options.nursery_bytes = 10 * MIB;
    struct figures seen = simulation_run(&model, leak);
    ck_assert_uint_eq(seen.full_cycles, 0);
    ck_assert_uint_eq(seen.minor_cycles, 10);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, growth_gets_full_untracked_cycles_that_promote_at_once);
    tcase_add_test(tests, a_leak_of_young_blocks_gets_tracked_minor_cycles);
    tcase_add_test(tests, a_leak_of_old_blocks_is_bounded_by_full_cycles);
    tcase_add_test(tests, old_blocks_that_die_without_promotions_are_found_in_the_end);
    tcase_add_test(tests, in_place_of_boehm_a_small_old_space_is_collected_too);
    tcase_add_test(tests, minor_cycles_that_save_nothing_give_way_until_they_do);
    tcase_add_test(tests, only_large_heaps_are_sliced);
    tcase_add_test(tests, a_limit_lowers_the_budget);
    tcase_add_test(tests, the_options_choose_the_kind);
}
