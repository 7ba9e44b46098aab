/* The quarantine's decisions, with a model in place of the heap and the sweep. */
#include "gc/collect/quarantine/quarantine.h"
#include "tests/unit/blocks.h"

#define BUDGET_BYTES (32 * MIB)
enum { FIRST = 0, SECOND = 1, SITES = 200, CLASSES = 8 };

static struct account {
    size_t waiting_bytes[COHORTS], held_bytes, reclaimed_bytes;
    size_t losing_bytes; /* in the next cycle */
} accounts[CLASSES][SITES];
static struct quarantine_outlook outlook = {.budget_bytes = BUDGET_BYTES};
static struct quarantine_plan plan;
static bool is_given_up;

static void expire(struct account *account, struct origin *origin, unsigned cohort)
{
    size_t bytes = account->waiting_bytes[cohort];
    bool spared = options.reclaim != RECLAIM_EAGER && origin_is_spared(origin);
    REQUIRE(spared || (plan.may_reclaim && (plan.searches || options.reclaim == RECLAIM_EAGER)));
    account->waiting_bytes[cohort] = 0;
    origin_remove_waiting(origin, cohort, bytes);
    origin_charge(origin, spared ? (ptrdiff_t)bytes : 0);
    *(spared ? &account->held_bytes : &account->reclaimed_bytes) += bytes;
}

static void sweep(unsigned site, unsigned size)
{
    struct account *account = &accounts[size][site];
    struct origin *origin = origin_find(SITE_MALLOC + site, 1 + size);
    for (unsigned cohort = 0; origin && cohort < COHORTS; cohort++)
        if (plan.expiring >> cohort & 1 && account->waiting_bytes[cohort])
            expire(account, origin, cohort);
    account->waiting_bytes[plan.new_cohort] += account->losing_bytes;
    if (account->losing_bytes)
        origin_add_waiting(origin_get(SITE_MALLOC + site, 1 + size), plan.new_cohort,
                           account->losing_bytes);
    account->losing_bytes = 0;
}

static void run_cycle(void)
{
    quarantine_begin(&outlook, &plan);
    REQUIRE(!(plan.expiring >> plan.new_cohort & 1));
    quarantine_convict();
    for (unsigned i = 0; i < SITES * CLASSES && !is_given_up; i++)
        sweep(i % SITES, i / SITES);
    quarantine_end(&plan, is_given_up ? NULL : &(struct quarantine_findings){0});
}

/* Runs minor cycles in which the first two sites lose this much, in the first class. */
static void run_cycles(int count, size_t first_bytes, size_t second_bytes)
{
    while (count-- > 0) {
        accounts[0][FIRST].losing_bytes = first_bytes;
        accounts[0][SECOND].losing_bytes = second_bytes;
        run_cycle();
    }
}

static size_t kept_bytes(void)
{
    struct quarantine_totals totals;
    quarantine_totals(&totals);
    return totals.waiting_bytes + totals.held_bytes;
}

START_TEST(nothing_goes_within_the_budget)
{
    run_cycles(BUDGET_BYTES / (128 * KIB), 128 * KIB, 0);
    run_cycles(100, 0, 0);
    ck_assert_uint_eq(accounts[0][FIRST].reclaimed_bytes, 0);
    ck_assert_uint_eq(kept_bytes(), BUDGET_BYTES);
}
END_TEST

START_TEST(a_small_loser_outlives_a_leak)
{
    run_cycles(1000, 4 * MIB, 4 * KIB);
    ck_assert_uint_le(kept_bytes(), BUDGET_BYTES + 8 * MIB);
    ck_assert_uint_eq(accounts[0][SECOND].reclaimed_bytes, 0);
}
END_TEST

START_TEST(a_single_loss_is_kept_however_large)
{
    run_cycles(1, 0, 4 * BUDGET_BYTES);
    run_cycles(200, 4 * MIB, 0);
    ck_assert_uint_eq(accounts[0][SECOND].held_bytes, 4 * BUDGET_BYTES);
    ck_assert_uint_gt(accounts[0][FIRST].reclaimed_bytes, 700 * MIB);
}
END_TEST

START_TEST(a_failing_allocation_ends_the_wait_but_convicts_nobody)
{
    run_cycles(1, 0, BUDGET_BYTES);
    run_cycles(10, 4 * MIB, 0);
    outlook.desperate = true;
    run_cycles(3, 0, 0);
    ck_assert_uint_eq(accounts[0][FIRST].reclaimed_bytes + accounts[0][FIRST].held_bytes, 40 * MIB);
    ck_assert_uint_gt(accounts[0][FIRST].reclaimed_bytes, 0);
    ck_assert_uint_eq(accounts[0][SECOND].held_bytes, BUDGET_BYTES);
}
END_TEST

START_TEST(a_leak_of_one_size_spares_the_other_sizes_of_its_site)
{
    for (int round = 0; round < 200; round++) {
        accounts[1][FIRST].losing_bytes = 16 * KIB;
        run_cycles(1, 4 * MIB, 0);
    }
    ck_assert_uint_gt(accounts[0][FIRST].reclaimed_bytes, 700 * MIB);
    ck_assert_uint_eq(accounts[1][FIRST].reclaimed_bytes, 0);
}
END_TEST

START_TEST(a_finished_structure_neither_goes_nor_convicts_a_small_one)
{
    run_cycles(3, 0, 8 * MIB);
    run_cycles(5, 0, 0);
    for (int round = 0; round < 200; round++) {
        accounts[0][2].losing_bytes = 16 * KIB;
        run_cycles(1, 4 * MIB, 0);
    }
    ck_assert_uint_eq(accounts[0][SECOND].held_bytes, 24 * MIB);
    ck_assert_uint_eq(accounts[0][2].reclaimed_bytes, 0);
}
END_TEST

START_TEST(many_sites_that_each_lose_a_little_are_all_convicted)
{
    for (int round = 0; round < 400; round++) {
        for (int burst = 0; burst < 12; burst++)
            accounts[random_below(CLASSES)][random_below(SITES)].losing_bytes += MIB;
        run_cycle();
    }
    struct quarantine_totals totals;
    quarantine_totals(&totals);
    ck_assert_uint_le(totals.unproven_bytes, BUDGET_BYTES);
}
END_TEST

START_TEST(only_what_may_be_reclaimed_is_searched_for)
{
    for (int round = 0; round < 20; round++) {
        run_cycles(1, 0, round ? 0 : 4 * BUDGET_BYTES);
        ck_assert(!plan.searches);
    }
    while (!plan.searches)
        run_cycles(1, 4 * MIB, 0);
    ck_assert(plan.searches_whole);
    run_cycles(1, 4 * MIB, 0);
    ck_assert(plan.searches && !plan.searches_whole);
    is_given_up = true;
    run_cycles(1, 4 * MIB, 0);
    is_given_up = false;
    run_cycles(1, 4 * MIB, 0);
    ck_assert(plan.searches_whole);
}
END_TEST

START_TEST(signs_of_life_raise_the_allowance)
{
    struct block block = new_block(1, SITE_MALLOC + SECOND);
    for (int round = 0; round < 100; round++) {
        run_cycles(1, 4 * MIB, MIB);
        origins_note_life(block, word_make(SITE_MALLOC + SECOND, STATE_HELD), false);
    }
    ck_assert_uint_eq(accounts[0][SECOND].reclaimed_bytes, 0);
    ck_assert_uint_gt(accounts[0][FIRST].reclaimed_bytes, 300 * MIB);
}
END_TEST

START_TEST(eager_holds_nothing_and_never_gives_up_nothing)
{
    set_option("GENC_RECLAIM", "never");
    run_cycles(100, 4 * MIB, 0);
    ck_assert_uint_eq(kept_bytes(), 400 * MIB);
    set_option("GENC_RECLAIM", "eager");
    run_cycles(2, 0, 0);
    ck_assert_uint_eq(accounts[0][FIRST].reclaimed_bytes, 400 * MIB);
}
END_TEST

START_TEST(accounts_stay_exact_as_the_ring_of_cohorts_turns)
{
    for (int round = 0; round < 2000; round++) {
        is_given_up = random_below(10) == 0;
        outlook.desperate = random_below(200) == 0;
        outlook.budget_bytes = round / 200 % 2 ? BUDGET_BYTES : MIB << random_below(10);
        run_cycles(1, random_below(MIB << random_below(7)), random_below(2) * KIB);
        size_t bytes = 0;
        for (const struct account *account = *accounts; account <= *accounts + SECOND; account++) {
            bytes += account->held_bytes;
            for (unsigned cohort = 0; cohort < COHORTS; cohort++)
                bytes += account->waiting_bytes[cohort];
        }
        REQUIRE(kept_bytes() == bytes);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_test(tests, nothing_goes_within_the_budget);
    tcase_add_test(tests, a_small_loser_outlives_a_leak);
    tcase_add_test(tests, a_single_loss_is_kept_however_large);
    tcase_add_test(tests, a_failing_allocation_ends_the_wait_but_convicts_nobody);
    tcase_add_test(tests, a_leak_of_one_size_spares_the_other_sizes_of_its_site);
    tcase_add_test(tests, a_finished_structure_neither_goes_nor_convicts_a_small_one);
    tcase_add_test(tests, many_sites_that_each_lose_a_little_are_all_convicted);
    tcase_add_test(tests, only_what_may_be_reclaimed_is_searched_for);
    tcase_add_test(tests, signs_of_life_raise_the_allowance);
    tcase_add_test(tests, eager_holds_nothing_and_never_gives_up_nothing);
    tcase_add_test(tests, accounts_stay_exact_as_the_ring_of_cohorts_turns);
}
