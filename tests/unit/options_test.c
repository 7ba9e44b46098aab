#include "base/options.h"
#include "base/range.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns what options_read printed. */
static const char *read_settings(const char *const *settings)
{
    static char printed[8192];
    int file = memfd_create("stderr", 0);
    int saved = dup(STDERR_FILENO);
    ck_assert_int_eq(dup2(file, STDERR_FILENO), STDERR_FILENO);
    options_read((char *const *)settings);
    dup2(saved, STDERR_FILENO);
    memset(printed, 0, sizeof printed);
    ck_assert_int_ge(pread(file, printed, sizeof printed - 1, 0), 0);
    return printed;
}

#define READ(...) read_settings((const char *const[]){__VA_ARGS__, NULL})

static size_t line_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static const struct {
    const char *setting;
    const size_t *field;
    size_t value;
} good[] = {
    {"GENC_COLLECT_EVERY=1", &options.collect_every_bytes, 1},
    {"GENC_COLLECT_EVERY=3k", &options.collect_every_bytes, 3 * KIB},
    {"GENC_NURSERY=64K", &options.nursery_bytes, 64 * KIB},
    {"GENC_LARGE=5m", &options.large_bytes, 5 * MIB},
    {"GENC_MAX_HEAP=1048576", &options.max_heap_bytes, MIB},
    {"GENC_MAX_HEAP=1024G", &options.max_heap_bytes, 1024 * GIB},
    {"GENC_MIN_HEAP=007g", &options.min_heap_bytes, 7 * GIB},
    {"GENC_MIN_HEAP= 16M\r\n", &options.min_heap_bytes, 16 * MIB},
    {"GENC_QUARANTINE=0", &options.quarantine_bytes, 0},
    {"GENC_QUARANTINE=", &options.quarantine_bytes, 32 * MIB},
    {"GENC_TENURE_AGE=1", &options.tenure_age, 1},
    {"GENC_TENURE_AGE=15", &options.tenure_age, 15},
    {"GENC_SURVIVOR_RATIO=2", &options.survivor_ratio, 2},
    {"GENC_RECLAIM=cautious", &options.reclaim, RECLAIM_CAUTIOUS},
    {"GENC_RECLAIM=\teager ", &options.reclaim, RECLAIM_EAGER},
    {"GENC_RECLAIM=never", &options.reclaim, RECLAIM_NEVER},
    {"GENC_FREE=defer", &options.free, FREE_DEFER},
    {"GENC_VERIFY=1", &options.verify, 1},
    {"GENC_HUGE_PAGES=0", &options.huge_pages, 0},
    {"GENC_TRACKER=none", &options.tracker, TRACKER_NONE},
    {"GENC_SCANNER=portable", &options.scanner, SCANNER_PORTABLE},
    {"GENC_CYCLES=sliced", &options.cycles, CYCLES_SLICED},
    {"GENCY=1", &options.verify, 0},
};

START_TEST(a_good_value_is_taken_in_silence)
{
    ck_assert_str_eq(READ(good[_i].setting), "");
    ck_assert_uint_eq(*good[_i].field, good[_i].value);
}
END_TEST

static const struct {
    const char *setting, *accepted;
} bad[] = {
    {"GENC_MAX_HEAP=lots", "K, M or G"},
    {"GENC_MAX_HEAP=G", "K, M or G"},
    {"GENC_MAX_HEAP=-1G", "K, M or G"},
    {"GENC_MAX_HEAP=1.5G", "K, M or G"},
    {"GENC_MAX_HEAP=2GB", "K, M or G"},
    {"GENC_MAX_HEAP=2 G", "K, M or G"},
    {"GENC_MAX_HEAP=1025G", "to 1024G"},
    {"GENC_MAX_HEAP=17179869185G", "to 1024G"},
    {"GENC_MAX_HEAP=18446744073711648768", "to 1024G"},
    {"GENC_NURSERY=63K", "from 64K"},
    {"GENC_COLLECT_EVERY=0", "from 1 "},
    {"GENC_TENURE_AGE=0", "from 1 to 15"},
    {"GENC_TENURE_AGE=16", "from 1 to 15"},
    {"GENC_SURVIVOR_RATIO=1K", "whole number"},
    {"GENC_RECLAIM=eage", "cautious|eager|never"},
    {"GENC_RECLAIM=eagerly", "cautious|eager|never"},
    {"GENC_RECLAIM=eager|never", "cautious|eager|never"},
    {"GENC_VERIFY=yes", "0|1"},
    {"GENC_VERIF=1", "GENC_VERIFY"},
    {"GENC_VERIFYX=", "GENC_VERIFY"},
    {"GENC_", "GENC_RECLAIM"},
};

START_TEST(a_bad_setting_gets_one_line_and_changes_nothing)
{
    static struct options before;
    before = options;
    const char *printed = READ(bad[_i].setting);
    ck_assert_uint_eq(line_count(printed), 1);
    ck_assert_ptr_nonnull(strstr(printed, bad[_i].setting));
    ck_assert_ptr_nonnull(strstr(printed, bad[_i].accepted));
    ck_assert_mem_eq(&options, &before, sizeof options);
}
END_TEST

START_TEST(complaints_do_not_stop_the_reading)
{
    const char *printed = READ("GENC_A=1", "GENC_FREE=a\nb\033[2J", "HOME=/", "GENC_VERIFY=1");
    ck_assert_uint_eq(line_count(printed), 2);
    ck_assert_ptr_null(strchr(printed, '\033'));
    ck_assert_uint_eq(options.verify, 1);
}
END_TEST

START_TEST(a_path_that_is_too_long_is_refused)
{
    char setting[2 * OPTION_PATH_BYTES];
    snprintf(setting, sizeof setting, "GENC_LOG=/%0*d", OPTION_PATH_BYTES - 1, 0);
    ck_assert_uint_eq(line_count(READ(setting)), 1);
    ck_assert_str_eq(options.log, "");
    setting[strlen(setting) - 1] = '\0';
    ck_assert_str_eq(READ(setting), "");
    ck_assert_str_eq(options.log, strchr(setting, '/'));
}
END_TEST

START_TEST(only_the_users_part_of_a_path_is_a_pattern)
{
    char directory[] = "/tmp/genc-%p-XXXXXX";
    ck_assert(mkdtemp(directory) && chdir(directory) == 0);
    bool accepted = options_set("GENC_LOG", "a%p%%p%x%");
    ck_assert(rmdir(directory) == 0 && accepted);
    char path[100];
    char expected[100];
    options_expand_path(options.log, path, sizeof path);
    snprintf(expected, sizeof expected, "%s/a%d%%p%%x%%", directory, getpid());
    ck_assert_str_eq(path, expected);
    options_expand_path("abc%p", path, 3);
    ck_assert_str_eq(path, "ab");

    ck_assert(options_set("GENC_LOG", "stderr"));
    ck_assert_str_eq(options.log, "stderr");
    ck_assert(!options_set("GENC_LOGS", "stderr"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_good_value_is_taken_in_silence, 0, GENC_COUNT(good));
    tcase_add_loop_test(tests, a_bad_setting_gets_one_line_and_changes_nothing, 0, GENC_COUNT(bad));
    tcase_add_test(tests, complaints_do_not_stop_the_reading);
    tcase_add_test(tests, a_path_that_is_too_long_is_refused);
    tcase_add_test(tests, only_the_users_part_of_a_path_is_a_pattern);
}
