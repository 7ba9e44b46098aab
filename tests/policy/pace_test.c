/* When cycles run, judged by what it costs simulated programs in memory and in time. */
#include "tests/policy/simulation.h"
#include "tests/unit/unit.h"

static struct figures keep(struct simulation *model, size_t mib)
{
    return simulation_run(model, (struct stretch){.bytes = mib * MIB});
}

static struct figures leak(struct simulation *model, size_t mib)
{
    return simulation_run(model, (struct stretch){.bytes = mib * MIB, .lost_percent = 100});
}

/* Allocating and freeing, with no growth. */
static void churn(struct simulation *model, unsigned minutes)
{
    model->seen = (struct figures){0};
    for (unsigned second = 0; second < 60 * minutes; second++) {
        model->now_ns += NS_PER_S;
        simulation_poll(model, 0);
    }
}

START_TEST(a_steady_leak_peaks_near_the_budget)
{
    for (size_t mib_per_second = 1; mib_per_second <= 4096; mib_per_second *= 4) {
        struct simulation model = simulation_new();
        keep(&model, 2);
        struct figures seen =
            simulation_run(&model, (struct stretch){.bytes = 1000 * MIB,
                                                    .bytes_per_second = mib_per_second * MIB,
                                                    .lost_percent = 100});
        ck_assert_uint_le(seen.peak_bytes, 58 * MIB);
        ck_assert_uint_le(cycles_of(seen), 1000 / 12 + 4);
    }
}

START_TEST(a_leak_beside_a_small_heap_keeps_its_nursery_small)
{
    struct simulation model = simulation_new();
    model.old_is_written = true;
    keep(&model, 32);
    ck_assert_uint_le(leak(&model, 1000).peak_bytes, 90 * MIB);
}

START_TEST(a_growing_heap_is_marked_about_twice_in_all)
{
    for (size_t mib = 50; mib < 20000; mib += mib / 3) {
        struct simulation model = simulation_new();
        ck_assert_uint_le(keep(&model, mib).scanned_bytes, 2 * mib * MIB);
    }
}

START_TEST(a_program_that_frees_grows_with_fewer_cycles)
{
    struct simulation frees = simulation_new(), keeps = simulation_new();
    struct figures seen =
        simulation_run(&frees, (struct stretch){.bytes = 2000 * MIB, .frees = true});
    ck_assert_uint_lt(cycles_of(seen), cycles_of(keep(&keeps, 2000)));
}

START_TEST(slow_growth_spends_a_negligible_share_on_cycles)
{
    struct simulation model = simulation_new();
    uint64_t began_ns = model.now_ns;
    struct figures seen = simulation_run(
        &model, (struct stretch){.bytes = 4000 * MIB, .bytes_per_second = 10 * MIB, .frees = true});
    ck_assert_uint_le(seen.cycles_ns, (model.now_ns - began_ns) / 50);
}

START_TEST(a_fast_leak_after_a_long_clean_phase_is_found_within_a_quarter)
{
    for (size_t mib = 200; mib < 3000; mib *= 2) {
        struct simulation model = simulation_new();
        simulation_run(&model, (struct stretch){.bytes = mib * MIB, .frees = true});
        churn(&model, 5);
        struct figures seen = simulation_run(
            &model,
            (struct stretch){.bytes = mib * MIB / 4 + MIB, .lost_percent = 100, .frees = 1});
        ck_assert_uint_ge(cycles_of(seen), 1);
        ck_assert(model.history.leaking);
    }
}

START_TEST(a_fast_leak_right_after_a_small_heap_was_built_is_found_early)
{
    struct simulation model = simulation_new();
    keep(&model, 40);
    ck_assert_uint_le(leak(&model, 1000).peak_bytes, 100 * MIB);
}

START_TEST(cycles_back_off_when_a_leak_ends)
{
    struct simulation model = simulation_new();
    leak(&model, 200);
    ck_assert_uint_le(cycles_of(keep(&model, 2000)), 12);
    ck_assert(!model.history.leaking);
}

START_TEST(a_slow_leak_shows_within_minutes)
{
    struct simulation model = simulation_new();
    simulation_run(&model, (struct stretch){.bytes = 70 * KIB,
                                            .block_bytes = KIB,
                                            .bytes_per_second = KIB,
                                            .lost_percent = 100});
    ck_assert_uint_ge(model.waiting_bytes, 59 * KIB);
}

START_TEST(a_slow_leak_shows_in_a_heap_that_has_shrunk)
{
    struct simulation model = simulation_new();
    keep(&model, 500);
    model.old_bytes = model.young_bytes = 0;
    simulation_run(&model, (struct stretch){.bytes = 130 * KIB,
                                            .block_bytes = KIB,
                                            .bytes_per_second = KIB,
                                            .lost_percent = 100});
    ck_assert_uint_gt(model.waiting_bytes, 0);
}

START_TEST(a_heap_that_does_not_grow_is_left_alone)
{
    struct simulation model = simulation_new();
    keep(&model, 100);
    churn(&model, 2);
    churn(&model, 60);
    ck_assert_uint_eq(cycles_of(model.seen), 0);
    ck_assert_uint_le(model.seen.decisions, 60);
}

START_TEST(cycles_by_time_are_rarer_on_a_vast_heap)
{
    struct simulation model = simulation_new();
    keep(&model, 20000);
    struct figures seen = simulation_run(
        &model, (struct stretch){.bytes = 3600 * KIB, .block_bytes = KIB, .bytes_per_second = KIB});
    ck_assert_uint_ge(cycles_of(seen), 1);
    ck_assert_uint_le(seen.cycles_ns, 60 * MINUTE_NS / 90);
}

START_TEST(a_forked_child_does_not_inherit_an_overdue_cycle)
{
    struct simulation model = simulation_new();
    keep(&model, 10);
    model.now_ns += 10 * MINUTE_NS;
    history_start(&model.history, model.now_ns);
    ck_assert_uint_eq(cycles_of(keep(&model, 1)), 0);
}

START_TEST(temporary_buffers_start_no_cycles)
{
    for (size_t live_mib = 1; live_mib < 1000; live_mib += live_mib / 4 + 1) {
        struct simulation model = simulation_new();
        keep(&model, live_mib);
        simulation_poll(&model, 0);
        model.seen = (struct figures){0};
        for (size_t buffer_mib = 1; buffer_mib < 4000; buffer_mib++)
            simulation_poll(&model, buffer_mib * MIB);
        ck_assert_uint_eq(model.seen.decisions, 0);
    }
}

START_TEST(temporary_buffers_start_one_cycle_beside_a_leak_or_a_limit)
{
    struct simulation leaking = simulation_new(), limited = simulation_new();
    limited.limit_bytes = 256 * MIB;
    leak(&leaking, 110);
    keep(&limited, 110);
    leaking.seen = limited.seen = (struct figures){0};
    for (int i = 0; i < 1000; i++) {
        simulation_poll(&leaking, 100 * MIB);
        simulation_poll(&limited, 100 * MIB);
    }
    ck_assert_uint_le(leaking.seen.decisions, 1);
    ck_assert_uint_eq(cycles_of(limited.seen), 1);
}

START_TEST(sparse_blocks_start_one_cycle_and_hide_no_leak)
{
    struct simulation model = simulation_new();
    struct figures seen = simulation_run(&model, (struct stretch){.bytes = 64000 * MIB,
                                                                  .block_bytes = 16 * MIB,
                                                                  .bytes_per_second = 64000 * MIB,
                                                                  .is_untouched = true});
    ck_assert_uint_eq(cycles_of(seen), 1);
    ck_assert_uint_le(seen.decisions, 150);
    churn(&model, 2);
    ck_assert_uint_le(leak(&model, 1000).peak_bytes, 64 * MIB);
}

START_TEST(large_roots_barely_raise_the_allowance)
{
    struct simulation model = simulation_new();
    model.root_bytes = 2048 * MIB;
    ck_assert_uint_le(leak(&model, 3000).peak_bytes, 192 * MIB);
}

START_TEST(a_large_quiet_heap_has_a_small_nursery)
{
    struct simulation model = simulation_new();
    keep(&model, 2048);
    churn(&model, 5);
    leak(&model, 1000);
    struct figures seen = leak(&model, 1000);
    ck_assert_uint_le(seen.peak_bytes, (2048 + 64) * MIB);
    ck_assert_uint_eq(seen.full_cycles, 0);
}

START_TEST(in_place_of_boehm_the_heap_is_no_larger_than_its)
{
    for (size_t mib = 1; mib <= 1024; mib *= 2) {
        struct simulation model = simulation_new();
        model.replaces_boehm = model.old_is_written = true;
        keep(&model, mib);
        struct figures seen = simulation_run(
            &model,
            (struct stretch){.bytes = 20 * mib * MIB, .lost_percent = 80, .replaces_old = 1});
        ck_assert_uint_le(seen.peak_bytes, (mib * 17 / 10 + 16) * MIB);
        if (mib >= 96)
            ck_assert_uint_eq(seen.sliced_cycles, cycles_of(seen));
    }
}

START_TEST(a_leak_stays_within_any_limit)
{
    for (size_t limit_mib = 16; limit_mib <= 2048; limit_mib *= 2)
        for (size_t live_percent = 0; live_percent <= 60; live_percent += 20) {
            struct simulation model = simulation_new();
            model.limit_bytes = limit_mib * MIB;
            keep(&model, limit_mib * live_percent / 100);
            struct figures seen = leak(&model, 4 * limit_mib);
            ck_assert_uint_lt(seen.peak_bytes, model.limit_bytes);
            ck_assert_uint_le(cycles_of(seen), 4 * limit_mib / 12 + 100);
        }
}

START_TEST(a_full_heap_does_not_collect_all_the_time)
{
    struct simulation model = simulation_new();
    model.limit_bytes = 640 * MIB;
    keep(&model, 620);
    ck_assert_uint_le(cycles_of(keep(&model, 20)), 2);
}

START_TEST(no_cycle_runs_below_the_minimum_heap)
{
    struct simulation model = simulation_new();
    model.options.min_heap_bytes = 100 * MIB;
    struct figures seen = simulation_run(
        &model,
        (struct stretch){.bytes = 99 * MIB, .bytes_per_second = 64 * KIB, .lost_percent = 50});
    ck_assert_uint_eq(cycles_of(seen), 0);
    ck_assert_uint_ge(cycles_of(leak(&model, 2)), 1);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_steady_leak_peaks_near_the_budget);
    tcase_add_test(tests, a_leak_beside_a_small_heap_keeps_its_nursery_small);
    tcase_add_test(tests, a_growing_heap_is_marked_about_twice_in_all);
    tcase_add_test(tests, a_program_that_frees_grows_with_fewer_cycles);
    tcase_add_test(tests, slow_growth_spends_a_negligible_share_on_cycles);
    tcase_add_test(tests, a_fast_leak_after_a_long_clean_phase_is_found_within_a_quarter);
    tcase_add_test(tests, a_fast_leak_right_after_a_small_heap_was_built_is_found_early);
    tcase_add_test(tests, cycles_back_off_when_a_leak_ends);
    tcase_add_test(tests, a_slow_leak_shows_within_minutes);
    tcase_add_test(tests, a_slow_leak_shows_in_a_heap_that_has_shrunk);
    tcase_add_test(tests, a_heap_that_does_not_grow_is_left_alone);
    tcase_add_test(tests, cycles_by_time_are_rarer_on_a_vast_heap);
    tcase_add_test(tests, a_forked_child_does_not_inherit_an_overdue_cycle);
    tcase_add_test(tests, temporary_buffers_start_no_cycles);
    tcase_add_test(tests, temporary_buffers_start_one_cycle_beside_a_leak_or_a_limit);
    tcase_add_test(tests, sparse_blocks_start_one_cycle_and_hide_no_leak);
    tcase_add_test(tests, large_roots_barely_raise_the_allowance);
    tcase_add_test(tests, a_large_quiet_heap_has_a_small_nursery);
    tcase_add_test(tests, in_place_of_boehm_the_heap_is_no_larger_than_its);
    tcase_add_test(tests, a_leak_stays_within_any_limit);
    tcase_add_test(tests, a_full_heap_does_not_collect_all_the_time);
    tcase_add_test(tests, no_cycle_runs_below_the_minimum_heap);
}
