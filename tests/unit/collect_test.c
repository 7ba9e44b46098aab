/* The allocator starts a cycle by the clock, when the policy says so. */
#include "base/sys.h"
#include "gc/alloc.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "tests/unit/unit.h"

static time_t skipped_seconds;

static int read_skipping_clock(clockid_t clock, struct timespec *now)
{
    int result = clock_gettime(clock, now);
    now->tv_sec += skipped_seconds;
    return result;
}

/* Far too little for a cycle by growth. */
static void leak_after(time_t seconds)
{
    skipped_seconds += seconds;
    for (int i = 0; i < 1000; i++)
        ck_assert_ptr_nonnull(
            alloc_block(&(struct alloc_request){.bytes = 200, .site = SITE_MALLOC}));
}

static void start(void)
{
    sys_read_clock = read_skipping_clock;
    alloc_init();
    collect_start_clock();
    leak_after(0);
}

START_TEST(a_slow_leak_is_found_after_a_minute)
{
    start();
    leak_after(30);
    ck_assert_uint_eq(counters.full_cycles, 0);
    leak_after(31);
    ck_assert_uint_eq(counters.full_cycles, 1);
    ck_assert_uint_gt(counters.waiting_bytes, 300 * KIB);
    leak_after(3600);
    ck_assert_uint_eq(counters.full_cycles, 2);
    ck_assert_uint_eq(counters.minor_cycles, 0);
}

START_TEST(starting_the_clock_again_forgets_an_overdue_cycle)
{
    start();
    skipped_seconds += 3600;
    collect_start_clock();
    leak_after(0);
    ck_assert_uint_eq(counters.full_cycles, 0);
}

START_TEST(an_overdue_cycle_waits_while_collection_is_paused)
{
    start();
    collect_pause();
    leak_after(3600);
    ck_assert_uint_eq(counters.full_cycles, 0);
    ck_assert(collect_resume());
    leak_after(0);
    ck_assert_uint_eq(counters.full_cycles, 1);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_slow_leak_is_found_after_a_minute);
    tcase_add_test(tests, starting_the_clock_again_forgets_an_overdue_cycle);
    tcase_add_test(tests, an_overdue_cycle_waits_while_collection_is_paused);
}
