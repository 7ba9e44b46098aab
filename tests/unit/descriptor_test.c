#include "scan/os/descriptor.h"

#include "scan/os/alone.h"
#include "scan/os/file.h"
#include "scan/os/held_fd.h"
#include "scan/os/pagemap.h"
#include "tests/unit/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct byte_array buffer;
static struct int_array numbers;
static long result;

static void read_status(void *unused)
{
    (void)unused;
    result = descriptor_read("/proc/thread-self/status", &buffer);
}

static void list_descriptors(void *unused)
{
    (void)unused;
    result = descriptor_list("/proc/thread-self/fd", &numbers);
}

static void keep_status(void *unused)
{
    (void)unused;
    result = held_fd_hold(HELD_FD_STATUS, file_open, "/proc/thread-self/status");
}

static void read_kept_status(void *unused)
{
    (void)unused;
    result = held_fd_read(HELD_FD_STATUS, "/proc/thread-self/status", &buffer);
}

static bool status_is_mine(void)
{
    char line[32];
    (void)snprintf(line, sizeof line, "\nPid:\t%d\n", gettid());
    return result > 0 && strlen(buffer.items) == (size_t)result && strstr(buffer.items, line);
}

START_TEST(reads_the_callers_file_while_another_thread_runs)
{
    start_idle_thread();
    while_running(read_status, NULL);
    ck_assert(status_is_mine());
    ck_assert_int_eq(alone_count_threads(), 2);
    while_running(keep_status, NULL);
    ck_assert_int_eq(result, -EBUSY);
}
END_TEST

START_TEST(lists_a_full_table)
{
    enum { LIMIT = 700 };
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    int first = dup(STDERR_FILENO);
    while (dup(STDERR_FILENO) >= 0)
        continue;
    while_running(list_descriptors, NULL);
    ck_assert_int_ge(result, LIMIT);
    for (int i = 0; i < LIMIT; i++)
        ck_assert_int_eq(numbers.items[i], i);
    ck_assert_int_eq(alone_count_threads(), 1);
    ck_assert_int_eq(close(first), 0);
}
END_TEST

START_TEST(keeps_descriptors_beyond_the_soft_limit)
{
    struct rlimit limit = {100, 200};
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    while_running(keep_status, NULL);
    ck_assert_int_ge(result, 100);
    ck_assert_int_eq(fcntl((int)result, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_uint_eq(limit.rlim_cur, 100);
}
END_TEST

START_TEST(leaves_a_reused_number_alone)
{
    int ends[2];
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}), 0);
    while_running(keep_status, NULL);
    int number = (int)result;
    ck_assert(held_fd_is_at(number));
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(dup2(ends[0], number), number);
    ck_assert_int_eq(write(ends[1], "x", 1), 1);

    ck_assert(!held_fd_is_at(number));
    while_running(read_kept_status, NULL);
    ck_assert(status_is_mine());
    held_fd_drop_all();
    ck_assert_int_eq(read(number, (char[2]){0}, 2), 1);
}
END_TEST

static void open_pagemap(void *unused)
{
    (void)unused;
    result = pagemap_descriptor();
}

START_TEST(closes_before_the_program_runs_again)
{
    start_idle_thread();
    ck_assert_int_eq(close(STDIN_FILENO), 0);
    while_stopped(open_pagemap, NULL);
    ck_assert_int_eq(result, STDIN_FILENO);
    ck_assert_int_eq(fcntl(STDIN_FILENO, F_GETFD), -1);
    while_running(open_pagemap, NULL);
    ck_assert_int_eq(result, -EBUSY);
}
END_TEST

START_TEST(opens_beside_a_full_table)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 200}), 0);
    while (dup(STDERR_FILENO) >= 0)
        continue;
    while_stopped(open_pagemap, NULL);
    ck_assert_int_ge(result, 100);
    ck_assert_int_eq(dup(STDERR_FILENO), -1);
    closefrom(90);
}
END_TEST

START_TEST(a_held_one_keeps_the_others_for_running_threads)
{
    start_idle_thread();
    while_stopped(keep_status, NULL);
    while_stopped(open_pagemap, NULL);
    ck_assert_int_eq(fcntl((int)result, F_GETFD), -1);
    while_running(open_pagemap, NULL);
    ck_assert_int_ge(result, 100);

    ck_assert(held_fd_let_go());
    while_stopped(read_status, NULL);
    ck_assert(!held_fd_let_go());
}
END_TEST

static void visit_nothing(struct range range, void *unused)
{
    (void)range;
    (void)unused;
}

/* As if another thread had called dup2 just after the number was checked. */
static void read_replaced_pagemap(void *zeros)
{
    long pagemap = held_fd_hold(HELD_FD_PAGEMAP, file_open, "/proc/self/pagemap");
    struct range page = range_pages((struct range){(uintptr_t)&result, (uintptr_t)(&result + 1)});
    dup2(*(int *)zeros, (int)pagemap);
    result = (long)(pagemap_touched(pagemap, page, true, visit_nothing, NULL) - page.start);
}

START_TEST(takes_no_other_file_for_the_page_map)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}), 0);
    int zeros = open("/dev/zero", O_RDONLY);
    while_running(read_replaced_pagemap, &zeros);
    ck_assert_int_eq(result, 0);
}
END_TEST

START_TEST(a_raw_fork_opens_its_own)
{
    while_running(keep_status, NULL);
    pid_t child = (pid_t)syscall(SYS_fork);
    if (child == 0)
        _exit(world_enter(read_kept_status, NULL) || !status_is_mine());
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, reads_the_callers_file_while_another_thread_runs);
    tcase_add_test(tests, lists_a_full_table);
    tcase_add_test(tests, keeps_descriptors_beyond_the_soft_limit);
    tcase_add_test(tests, leaves_a_reused_number_alone);
    tcase_add_test(tests, closes_before_the_program_runs_again);
    tcase_add_test(tests, opens_beside_a_full_table);
    tcase_add_test(tests, a_held_one_keeps_the_others_for_running_threads);
    tcase_add_test(tests, takes_no_other_file_for_the_page_map);
    tcase_add_test(tests, a_raw_fork_opens_its_own);
}
