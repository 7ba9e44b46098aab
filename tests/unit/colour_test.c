#include "gc/collect/mark/colour.h"
#include "tests/unit/unit.h"

enum { COHORT = 7 };

static unsigned survive(unsigned state, bool full, unsigned tenure_age)
{
    colour_begin(full, tenure_age, COHORT);
    ck_assert(!colour_is_black(state));
    ck_assert(colour_is_black(colour_next[state]));
    return colour_next[state];
}

START_TEST(a_block_is_promoted_at_the_tenure_age)
{
    unsigned tenure_age = (unsigned)_i;
    unsigned state = survive(STATE_NEW | STATE_WATCHED, false, tenure_age);
    for (unsigned age = 1; age < tenure_age; age++) {
        ck_assert(state_is_young(state) && !state_is_old(state) && !state_is_lost(state));
        ck_assert_uint_eq(state & STATE_AGE_MASK, age);
        state = survive(state, age % 3 == 0, tenure_age);
    }
    ck_assert_uint_eq(state, colour_old_state() | STATE_WATCHED);
}
END_TEST

START_TEST(a_lowered_threshold_promotes_older_blocks_too)
{
    unsigned state = survive(survive(survive(STATE_NEW, false, 9), false, 9), false, 9);
    ck_assert(state_is_old(survive(state, false, 2)));
}
END_TEST

START_TEST(old_marks_stick_until_a_full_cycle)
{
    unsigned state = survive(STATE_NEW, true, 1);
    for (int cycle = 0; cycle < 3; cycle++) {
        colour_begin(false, 1, COHORT);
        ck_assert(colour_is_black(state));
    }
    ck_assert(state_is_old(survive(state, true, 1)));
}
END_TEST

START_TEST(each_rule_treats_lost_and_held_blocks_in_its_way)
{
    const unsigned lost = STATE_LOST | 3;
    colour_begin(true, 4, COHORT);
    ck_assert_uint_eq(colour_next[lost], colour_old_state());
    colour_select(COLOUR_HELD);
    unsigned held = colour_next[lost];
    ck_assert(state_is_held(held) && colour_is_black(held));

    colour_begin(true, 4, COHORT);
    ck_assert_uint_eq(colour_next[held], colour_old_state());
    colour_select(COLOUR_LOST);
    ck_assert_uint_eq(colour_next[lost], lost);
    ck_assert_uint_eq(colour_next[STATE_NEW], STATE_LOST | COHORT);
    ck_assert(colour_is_black(colour_old_state()));
}
END_TEST

/* Otherwise a trace could visit a block for ever, or a client miss its end. */
START_TEST(marking_twice_changes_nothing_and_keeps_the_watch)
{
    for (unsigned cycle = 0; cycle < 4; cycle++) {
        colour_begin(cycle / 2, 4, COHORT);
        colour_select((enum colour_rule)_i);
        for (unsigned state = 0; state < STATE_COUNT; state++)
            ck_assert(colour_is_black(colour_next[state]) &&
                      !((colour_next[state] ^ state) & STATE_WATCHED));
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_block_is_promoted_at_the_tenure_age, 1, STATE_AGE_MASK + 1);
    tcase_add_test(tests, a_lowered_threshold_promotes_older_blocks_too);
    tcase_add_test(tests, old_marks_stick_until_a_full_cycle);
    tcase_add_test(tests, each_rule_treats_lost_and_held_blocks_in_its_way);
    tcase_add_loop_test(tests, marking_twice_changes_nothing_and_keeps_the_watch, COLOUR_REACHED,
                        COLOUR_LOST + 1);
}
