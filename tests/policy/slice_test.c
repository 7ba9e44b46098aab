/* Slices are short, and yet every cycle ends. */
#include "gc/collect/policy/slice.h"
#include "tests/unit/unit.h"

#define HEAP_BYTES (1024 * MIB)
#define MARKING_NS (500 * NS_PER_MS)

/* The cycle's progress once it has had MARKING_NS, if the program does this between slices. */
static struct slice_progress finish(size_t step_bytes, uint64_t gap_ns)
{
    struct slice_progress progress = {.opened_bytes = HEAP_BYTES};
    for (uint64_t done_ns = 0; done_ns < MARKING_NS; done_ns += slice_length_ns(&progress, false)) {
        progress.grown_bytes += step_bytes;
        progress.open_ns += gap_ns;
    }
    return progress;
}

START_TEST(one_thread_sees_only_short_slices)
{
    struct slice_progress progress = finish(SLICE_STEP_BYTES, SLICE_GAP_NS);
    ck_assert_uint_eq(slice_length_ns(&progress, false), SLICE_NS);
}

START_TEST(many_threads_cannot_outrun_a_cycle)
{
    for (size_t step_bytes = MIB; step_bytes <= 128 * MIB; step_bytes *= 2)
        ck_assert_uint_le(finish(step_bytes, SLICE_GAP_NS).grown_bytes, HEAP_BYTES);
}

START_TEST(a_program_that_seldom_allocates_finishes_in_minutes)
{
    ck_assert_uint_le(finish(KIB, 30 * NS_PER_S).open_ns, 10 * (60 * NS_PER_S));
}

START_TEST(a_huge_request_finishes_the_cycle)
{
    struct slice_progress progress = {.opened_bytes = HEAP_BYTES, .coming_bytes = HEAP_BYTES / 8};
    ck_assert_uint_eq(slice_length_ns(&progress, false), SLICE_UNLIMITED);
}

START_TEST(stops_lengthen_until_one_can_finish)
{
    ck_assert_uint_eq(slice_stop_mark_ns(0, 0, false), SLICE_STOP_MARK_NS);
    ck_assert_uint_eq(slice_stop_mark_ns(0, 0, true), 0);
    ck_assert_uint_ge(slice_stop_mark_ns(0, NS_PER_S, false), NS_PER_S);
    ck_assert_uint_ge(slice_stop_mark_ns(20, 0, false), NS_PER_S);
    ck_assert_uint_ge(slice_stop_mark_ns(1000, 0, false), 60 * NS_PER_S);
}

START_TEST(cleaning_ends_when_little_is_written_or_it_does_not_converge)
{
    ck_assert(slice_cleans_again(1, 0));
    ck_assert(!slice_cleans_again(2, 64 * KIB));
    ck_assert(slice_cleans_again(2, HEAP_BYTES));
    ck_assert(!slice_cleans_again(10, HEAP_BYTES));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, one_thread_sees_only_short_slices);
    tcase_add_test(tests, many_threads_cannot_outrun_a_cycle);
    tcase_add_test(tests, a_program_that_seldom_allocates_finishes_in_minutes);
    tcase_add_test(tests, a_huge_request_finishes_the_cycle);
    tcase_add_test(tests, stops_lengthen_until_one_can_finish);
    tcase_add_test(tests, cleaning_ends_when_little_is_written_or_it_does_not_converge);
}
