/* The quarantine's decisions, with a model in place of the heap and the sweep. */
#include "gc/collect/origins/origins.h"
#include "tests/unit/blocks.h"

#define BUDGET_BYTES (32 * MIB)
enum { COHORTS = STATE_COHORT_MASK + 1, FIRST = 0, SECOND = 1, SITES = 2 };

static struct account {
    size_t waiting_bytes[COHORTS], held_bytes, reclaimed_bytes;
} accounts[SITES];
static struct quarantine_outlook outlook = {.budget_bytes = BUDGET_BYTES};
static bool is_given_up;

static struct origin *origin(unsigned site)
{
    return quarantine_origin(SITE_MALLOC + site, class_for(1, GRANULE_BYTES));
}

static void expire(unsigned site, unsigned cohort)
{
    struct account *account = &accounts[site];
    size_t bytes = account->waiting_bytes[cohort];
    bool spared = options.reclaim != RECLAIM_EAGER && quarantine_spares(origin(site));
    account->waiting_bytes[cohort] = 0;
    quarantine_remove(origin(site), cohort, bytes);
    quarantine_charge(origin(site), spared ? bytes : 0);
    *(spared ? &account->held_bytes : &account->reclaimed_bytes) += bytes;
}

/* Runs minor cycles in which the two sites lose this much. */
static void run_cycles(int count, size_t first_bytes, size_t second_bytes)
{
    const size_t lost_bytes[SITES] = {first_bytes, second_bytes};
    while (count-- > 0) {
        struct quarantine_plan plan;
        REQUIRE(quarantine_begin(&outlook, &plan));
        REQUIRE(!(plan.expiring >> plan.new_cohort & 1));
        for (unsigned site = 0; site < SITES && !is_given_up; site++) {
            for (unsigned cohort = 0; cohort < COHORTS; cohort++)
                if (plan.expiring >> cohort & 1)
                    expire(site, cohort);
            accounts[site].waiting_bytes[plan.new_cohort] += lost_bytes[site];
            if (lost_bytes[site])
                quarantine_add(origin(site), plan.new_cohort, lost_bytes[site]);
        }
        quarantine_end(!is_given_up);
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
    ck_assert_uint_eq(accounts[FIRST].reclaimed_bytes, 0);
    ck_assert_uint_eq(kept_bytes(), BUDGET_BYTES);
}
END_TEST

START_TEST(a_small_loser_outlives_a_leak)
{
    run_cycles(1000, 4 * MIB, 4 * KIB);
    ck_assert_uint_le(kept_bytes(), BUDGET_BYTES + 8 * MIB);
    ck_assert_uint_eq(accounts[SECOND].reclaimed_bytes, 0);
}
END_TEST

START_TEST(a_single_loss_is_kept_however_large)
{
    run_cycles(1, 0, 4 * BUDGET_BYTES);
    run_cycles(200, 4 * MIB, 0);
    ck_assert_uint_eq(accounts[SECOND].held_bytes, 4 * BUDGET_BYTES);
    ck_assert_uint_gt(accounts[FIRST].reclaimed_bytes, 700 * MIB);
}
END_TEST

START_TEST(a_failing_allocation_gives_up_even_a_single_loss)
{
    run_cycles(1, 0, BUDGET_BYTES);
    outlook.desperate = true;
    run_cycles(1, 0, 0);
    ck_assert_uint_eq(accounts[SECOND].reclaimed_bytes, BUDGET_BYTES);
}
END_TEST

START_TEST(signs_of_life_raise_the_allowance)
{
    struct block block = new_block(1, SITE_MALLOC + SECOND);
    for (int round = 0; round < 100; round++) {
        run_cycles(1, 4 * MIB, MIB);
        origins_note_life(block, word_make(SITE_MALLOC + SECOND, STATE_HELD), false);
    }
    ck_assert_uint_eq(accounts[SECOND].reclaimed_bytes, 0);
    ck_assert_uint_gt(accounts[FIRST].reclaimed_bytes, 300 * MIB);
}
END_TEST

START_TEST(eager_holds_nothing_and_never_gives_up_nothing)
{
    set_option("GENC_RECLAIM", "never");
    run_cycles(100, 4 * MIB, 0);
    ck_assert_uint_eq(kept_bytes(), 400 * MIB);
    set_option("GENC_RECLAIM", "eager");
    run_cycles(2, 0, 0);
    ck_assert_uint_eq(accounts[FIRST].reclaimed_bytes, 400 * MIB);
}
END_TEST

START_TEST(accounts_stay_exact_as_the_ring_of_cohorts_turns)
{
    for (int round = 0; round < 5000; round++) {
        is_given_up = random_below(10) == 0;
        outlook.desperate = random_below(200) == 0;
        outlook.budget_bytes = round / 500 % 2 ? BUDGET_BYTES : MIB << random_below(10);
        run_cycles(1, random_below(MIB << random_below(7)), random_below(2) * KIB);
        size_t bytes = 0;
        for (const struct account *account = accounts; account < accounts + SITES; account++) {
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
    tcase_add_test(tests, a_failing_allocation_gives_up_even_a_single_loss);
    tcase_add_test(tests, signs_of_life_raise_the_allowance);
    tcase_add_test(tests, eager_holds_nothing_and_never_gives_up_nothing);
    tcase_add_test(tests, accounts_stay_exact_as_the_ring_of_cohorts_turns);
}
