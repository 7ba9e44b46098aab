#include "gc/heap/class.h"
#include "gc/heap/rules.h"
#include "tests/unit/unit.h"

#define FLOOR_BYTES (2 * MIB)

/* A heap that follows the rules, a mebibyte at a time. */
static struct reserve reserve;
static size_t idle_bytes, fresh_bytes;

static void give_back(size_t bytes)
{
    idle_bytes -= bytes;
    reserve_note_returned(&reserve, bytes);
    reserve_note_idle(&reserve, idle_bytes);
}

static void settle(void)
{
    give_back(reserve_excess_bytes(idle_bytes, FLOOR_BYTES, reserve.wanted_bytes));
}

/* Takes that much and frees it. Returns how much had to be faulted in. */
static size_t swing(size_t bytes)
{
    fresh_bytes = 0;
    for (size_t done = 0; done < bytes; done += MIB) {
        size_t missing_bytes = size_minus(MIB, idle_bytes);
        idle_bytes -= MIB - missing_bytes;
        fresh_bytes += missing_bytes;
        reserve_note_fresh(&reserve, missing_bytes);
        reserve_note_idle(&reserve, idle_bytes);
    }
    for (size_t done = 0; done < bytes; done += MIB) {
        idle_bytes += MIB;
        reserve_note_idle(&reserve, idle_bytes);
        settle();
    }
    return fresh_bytes;
}

static void tick(void)
{
    give_back(reserve_tick(&reserve, idle_bytes, FLOOR_BYTES));
    settle();
}

START_TEST(one_burst_is_returned_at_once)
{
    swing(500 * MIB);
    ck_assert_uint_le(idle_bytes, FLOOR_BYTES);
}
END_TEST

START_TEST(half_of_the_floor_goes_if_it_lies_unused)
{
    swing(FLOOR_BYTES);
    for (int second = 0; second < 3; second++) {
        tick();
        ck_assert_uint_eq(swing(FLOOR_BYTES), 0);
    }
    tick();
    tick();
    ck_assert_uint_eq(idle_bytes, FLOOR_BYTES / 2);
}
END_TEST

START_TEST(a_steady_program_stops_faulting)
{
    swing(100 * MIB);
    swing(100 * MIB);
    for (int second = 0; second < 20; second++) {
        ck_assert_uint_eq(swing(100 * MIB), 0);
        tick();
    }
}
END_TEST

START_TEST(the_reserve_follows_a_program_down)
{
    swing(500 * MIB);
    swing(500 * MIB);
    tick();
    for (int second = 0; second < 3; second++) {
        ck_assert_uint_eq(swing(20 * MIB), 0);
        tick();
    }
    ck_assert_uint_le(idle_bytes, 20 * MIB + FLOOR_BYTES);
    tick();
    tick();
    ck_assert_uint_le(idle_bytes, FLOOR_BYTES);
}
END_TEST

START_TEST(the_reserve_is_bounded_where_it_could_stay_or_hurt)
{
    ck_assert_uint_le(reserve_limit_bytes(false, SIZE_MAX), 16 * MIB);
    ck_assert_uint_ge(reserve_limit_bytes(true, SIZE_MAX), 1024 * GIB);
    ck_assert_uint_le(reserve_limit_bytes(true, GIB), GIB / 10);
    ck_assert_uint_eq(reserve_excess_bytes(GIB, SIZE_MAX, GIB), 0);
}
END_TEST

START_TEST(huge_pages_need_a_large_heap_and_a_fair_sample)
{
    ck_assert_uint_ge(rules_huge_heap_bytes(false), 16 * HUGE_PAGE_BYTES);
    ck_assert_uint_gt(rules_huge_heap_bytes(true), rules_huge_heap_bytes(false));
    ck_assert(rules_sample_suffices(2 * MIB, 2 * MIB));
    ck_assert(!rules_sample_suffices(GIB, 0));
    ck_assert(!rules_sample_suffices(GIB, 16 * MIB));
}
END_TEST

START_TEST(bins_grow_with_use_and_within_the_room)
{
    class_init();
    size_t unasked_bytes = 0;
    for (unsigned index = 1; size_classes[index].slot_bytes <= CLASS_TABLE_LIMIT_BYTES; index++) {
        size_t slot_bytes = size_classes[index].slot_bytes;
        size_t first = rules_bin_capacity(slot_bytes, 0, SIZE_MAX), last = first;
        unasked_bytes += first * slot_bytes;
        for (unsigned turns = 1; turns <= BIN_LAST_TURN; turns++) {
            size_t capacity = rules_bin_capacity(slot_bytes, turns, SIZE_MAX);
            size_t limited = rules_bin_capacity(slot_bytes, turns, 10 * KIB);
            ck_assert(capacity >= last && capacity != 1);
            ck_assert(limited == first || limited * slot_bytes <= 10 * KIB);
            last = capacity;
        }
        ck_assert_uint_ge(last, 4);
    }
    ck_assert_uint_le(unasked_bytes, 64 * KIB);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, one_burst_is_returned_at_once);
    tcase_add_test(tests, half_of_the_floor_goes_if_it_lies_unused);
    tcase_add_test(tests, a_steady_program_stops_faulting);
    tcase_add_test(tests, the_reserve_follows_a_program_down);
    tcase_add_test(tests, the_reserve_is_bounded_where_it_could_stay_or_hurt);
    tcase_add_test(tests, huge_pages_need_a_large_heap_and_a_fair_sample);
    tcase_add_test(tests, bins_grow_with_use_and_within_the_room);
}
