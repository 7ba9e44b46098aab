/* A copy marks only where a stop would be long, and the program cannot run far ahead of it. */
#include "gc/collect/policy/clone.h"
#include "gc/collect/policy/plan.h"
#include "gc/collect/policy/slice.h"
#include "tests/unit/unit.h"

#define HEAP_BYTES (1024 * MIB)

static const struct options settings = {.survivor_ratio = 8, .tenure_age = 2};
static const struct situation large = {
    .options = &settings, .used_bytes = HEAP_BYTES, .headroom_bytes = SIZE_MAX};

START_TEST(only_long_stops_are_replaced)
{
    struct history quick = {.full_bytes = HEAP_BYTES, .full_ns = NS_PER_MS};
    ck_assert(clone_pays(&(struct history){0}, &large));
    ck_assert(!clone_pays(&quick, &large));
    ck_assert(!clone_pays(&(struct history){.leaking = true, .live_bytes = 64 * MIB}, &large));
    ck_assert(!plan_decide(&(struct history){0}, &large, PLAN_MINOR).may_clone);
}

START_TEST(copies_that_keep_failing_are_tried_ever_more_rarely)
{
    struct history history = {0};
    unsigned tries = 0;
    for (int cycle = 0; cycle < 640; cycle++) {
        bool tries_now = clone_pays(&history, &large);
        tries += tries_now;
        history_learn(&history, &settings,
                      &(struct outcome){.full = true, .wasted_clone = tries_now});
    }
    ck_assert_uint_ge(tries, 10);
    ck_assert_uint_le(tries, 20);
}

/* Allocates with this much time between steps until the copy is done. Returns how long it waited.
 */
static uint64_t run_beside(struct clone_progress *progress, uint64_t gap_ns, uint64_t copy_ns)
{
    uint64_t waited_ns = 0;
    *progress = (struct clone_progress){
        .heap_bytes = HEAP_BYTES, .live_bytes = HEAP_BYTES, .marking_ns = NS_PER_S};
    for (; progress->open_ns < copy_ns; progress->extra_bytes += CLONE_STEP_BYTES) {
        uint64_t wait_ns = clone_wait_ns(progress);
        if (wait_ns > 2 * SLICE_NS)
            ck_abort_msg("a long wait");
        waited_ns += wait_ns;
        progress->earlier_bytes = progress->extra_bytes;
        progress->open_ns += gap_ns + wait_ns;
    }
    return waited_ns;
}

START_TEST(only_a_fast_program_waits_and_then_takes_about_a_fifth_more)
{
    struct clone_progress progress;
    ck_assert_uint_eq(run_beside(&progress, NS_PER_MS, NS_PER_S), 0);
    ck_assert_uint_gt(run_beside(&progress, NS_PER_US, NS_PER_S), 0);
    ck_assert_uint_ge(progress.extra_bytes, HEAP_BYTES / 6);
    run_beside(&progress, NS_PER_US, 5 * NS_PER_S);
    ck_assert_uint_le(progress.extra_bytes, HEAP_BYTES / 4);
}

START_TEST(a_copy_that_never_ends_is_given_up)
{
    ck_assert_uint_eq(clone_wait_ns(&(struct clone_progress){.open_ns = 600 * NS_PER_S}),
                      CLONE_GIVE_UP);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, only_long_stops_are_replaced);
    tcase_add_test(tests, copies_that_keep_failing_are_tried_ever_more_rarely);
    tcase_add_test(tests, only_a_fast_program_waits_and_then_takes_about_a_fifth_more);
    tcase_add_test(tests, a_copy_that_never_ends_is_given_up);
}
