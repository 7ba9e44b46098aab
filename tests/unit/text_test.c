#include "base/text.h"
#include "tests/unit/blocks.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

START_TEST(formatting_matches_snprintf_at_every_capacity)
{
#define SAMPLE                                                                                     \
    "%s|%c|%d|%ld|%u|%zu|%x|%016lx|%03u|%.*s|%%", "text", 'c', (int)value, (long)value,            \
        (unsigned)value, (size_t)value, (unsigned)value, (unsigned long)value,                     \
        (unsigned)value % 2000, (int)(value % 8), "prefix"
    const uint64_t edges[] = {0, 1, INT_MAX, (uint64_t)INT_MIN, (uint64_t)LONG_MIN, UINT64_MAX};
    for (size_t round = 0; round < 200; round++) {
        uint64_t value = round < GENC_COUNT(edges) ? edges[round] : random_next() >> round % 64;
        char whole[160];
        size_t length = (size_t)snprintf(whole, sizeof whole, SAMPLE);
        for (size_t capacity = 1; capacity < sizeof whole; capacity++) {
            char text[sizeof whole];
            memset(text, '#', sizeof text);
            size_t kept = GENC_MIN(length, capacity - 1);
            REQUIRE(text_format(text, capacity, SAMPLE) == kept);
            REQUIRE(memcmp(text, whole, kept) == 0 && !text[kept] && text[kept + 1] == '#');
        }
    }
}
END_TEST

START_TEST(a_number_ends_at_the_first_other_character)
{
    const char *cursor = " \t7fa0-129 0178:";
    ck_assert_uint_eq(text_scan_number(&cursor, 16), 0x7fa0);
    ck_assert_int_eq(*cursor++, '-');
    ck_assert_uint_eq(text_scan_number(&cursor, 10), 129);
    ck_assert_uint_eq(text_scan_number(&cursor, 8), 017);
    ck_assert_uint_eq(text_scan_number(&cursor, 16), 8);
    ck_assert_str_eq(cursor, ":");
}
END_TEST

START_TEST(a_field_starts_a_line)
{
    ck_assert_str_eq(text_field("PPid: 1\nPid: 2\n", "Pid:"), " 2\n");
    ck_assert_ptr_null(text_field("PPid: 1\n", "Pid:"));
    ck_assert_str_eq(text_after("abc", "ab"), "c");
    ck_assert_ptr_null(text_after("a", "ab"));
}
END_TEST

START_TEST(the_last_line_needs_no_newline)
{
    char text[] = "one\n\nthree";
    char *rest = text;
    const char *const lines[] = {"one", "", "three", NULL};
    for (size_t i = 0; i < GENC_COUNT(lines); i++)
        ck_assert_pstr_eq(text_cut_line(&rest), lines[i]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, formatting_matches_snprintf_at_every_capacity);
    tcase_add_test(tests, a_number_ends_at_the_first_other_character);
    tcase_add_test(tests, a_field_starts_a_line);
    tcase_add_test(tests, the_last_line_needs_no_newline);
}
